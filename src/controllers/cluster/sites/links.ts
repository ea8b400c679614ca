/** Keeps each site in touch with the store, in the background, so that a store that is down holds up no reconcile. */
import { isDeepStrictEqual } from "node:util";
import type { ObjectRef } from "../../../framework/index.ts";
import type { StorageAccess } from "../../../resources/storage/access.ts";
import { BackgroundJobs } from "../../../runtime/background-jobs.ts";
import { InterruptibleSleep } from "../../../runtime/time.ts";
import type { SiteRecord } from "../../../snapshots/sites/records.ts";
import { StorageError } from "../../../stores/error.ts";
import type { SiteContact, SiteLinks, SiteOrder, SiteView } from "../model/sites.ts";
import {
  exchangeWithSites,
  leaseStorer,
  type OpenSites,
  openSites,
  type PasswordCache,
  problemOf,
  siteIDOf,
} from "./exchange.ts";

interface Link extends Omit<SiteContact, "id"> {
  uid?: string;
  order: SiteOrder;
  record?: SiteRecord;
  /** The next exchange should not wait. */
  isDue: boolean;
  sleeper: InterruptibleSleep;
  passwords: PasswordCache;
}

/** Between two exchanges, one cheap request at a time looks for the next record. */
const paces = { calm: { exchange: 10_000, look: 2000 }, urgent: { exchange: 1000, look: 100 } };
const answerTime = 8000;
const retryAfter = 1000;

/** What the other sites should hear at once. */
function newsIn({ report: { data, ...report }, publishes, isStandby, isUrgent }: SiteOrder) {
  return [report, data?.term, publishes?.term, publishes?.hasPassword, isStandby, isUrgent];
}

export function siteLinks(access: StorageAccess, wake: (cluster: ObjectRef) => void) {
  const jobs = new BackgroundJobs<Link>();

  async function awaitNews(link: Link, { folder }: OpenSites, inTime: () => void, signal: AbortSignal) {
    const pace = link.order.isUrgent ? paces.urgent : paces.calm;
    for (let waited = 0; waited < pace.exchange; waited += pace.look) {
      inTime();
      await link.sleeper.sleep(pace.look, signal);
      if (link.isDue || (await folder.hasRecord((link.view?.last?.sequence ?? 0) + 1))) return;
    }
  }

  async function round(cluster: ObjectRef, link: Link, stopped: AbortSignal) {
    const deadline = new AbortController();
    const late = () => deadline.abort(new StorageError("StoreUnreachable", "the store does not answer"));
    const timer = setTimeout(late, answerTime);
    const signal = AbortSignal.any([stopped, deadline.signal]);
    const { order, record, view: earlier, passwords } = link;
    [link.isDue, link.record] = [false, undefined];
    const show = (view: SiteView) => {
      link.view = view;
      if (view.last?.sequence !== earlier?.last?.sequence) wake(cluster);
      timer.refresh();
    };
    try {
      const own = { ...access, client: access.client.withSignal(signal) };
      using sites = await openSites(own, cluster, order.backupName, signal);
      link.view = await exchangeWithSites({ access: own, cluster, sites, order, earlier, record, passwords }, show);
      [link.problem, link.isAppending] = [undefined, link.record !== undefined];
      wake(cluster);
      await awaitNews(link, sites, () => timer.refresh(), signal);
    } catch (error) {
      [link.problem, link.isAppending, link.record] = [problemOf(signal.reason ?? error), false, undefined];
      if (!stopped.aborted) wake(cluster);
      await link.sleeper.sleep(retryAfter, stopped);
    } finally {
      clearTimeout(timer);
    }
  }

  function hurry(link: Link) {
    link.isDue = true;
    link.sleeper.wake();
  }

  const links: SiteLinks = {
    contact(cluster) {
      const link = jobs.current(cluster);
      const { view, problem, isAppending } = link && link.uid === cluster.uid ? link : ({} as Partial<Link>);
      return { id: siteIDOf(access, cluster), view, problem, isAppending };
    },
    append(cluster, record) {
      const link = jobs.current(cluster);
      if (link) hurry(Object.assign(link, { record, isAppending: true }));
    },
    storeLeases: leaseStorer(access, answerTime),
  };

  return {
    ...links,
    forget: (cluster: ObjectRef) => jobs.forget(cluster),
    /** `term` ends when this replica loses the cluster. */
    update({ namespace, name, uid }: ObjectRef & { uid?: string }, order: SiteOrder | undefined, term: AbortSignal) {
      const cluster = { namespace, name };
      const known = jobs.current(cluster);
      if (!order) return jobs.forget(cluster);
      if (known && known.uid === uid && known.order.backupName === order.backupName) {
        const hasNews = !isDeepStrictEqual(newsIn(known.order), newsIn(order));
        known.order = order;
        return hasNews && !known.problem ? hurry(known) : undefined;
      }
      const link: Link = { uid, order, isDue: false, sleeper: new InterruptibleSleep(), passwords: new Map() };
      jobs.start(cluster, link, term, async (signal) => {
        while (!signal.aborted) await round(cluster, link, signal);
      });
    },
  };
}
