import { expect, test } from "vitest";
import { imageList } from "../../src/cli/operator/images.ts";
import { smallPodSpec } from "../../src/controllers/cluster/manifests/helper-pod.ts";
import { podOf } from "../../src/controllers/cluster/manifests/pod.ts";
import { runsTarget } from "../../src/controllers/cluster/rules/edits/version.ts";
import { durable, given, steps } from "../cluster/given.ts";

const images = { registry: "mirror.example/k8s", pullSecrets: ["mirror"] };
const members = { a: {}, b: {}, c: {} };
const imagesOf = ({ containers, initContainers = [] }) => [...containers, ...initContainers].map(({ image }) => image);
const podFor = (spec) => podOf(given({ spec, readings: { images } }), { name: "db-a" }, "found").spec;

test("new Pods pull exactly what the list names", () => {
  const [, ...listed] = imageList(undefined, images.registry).map((line) => line.split(" ")[1]);

  expect(listed).toEqual(["mirror.example/k8s/coreos/etcd:v3.6.14", "mirror.example/k8s/library/busybox:1.28.0-glibc"]);
  expect(imagesOf(podFor({}))).toEqual(listed);
  const small = smallPodSpec(given({ readings: { images } }), "node", "witness", []);
  expect(small).toMatchObject({ containers: [{ image: listed[1] }], imagePullSecrets: [{ name: "mirror" }] });
});

test("what a spec names wins, and pull secrets add up", () => {
  const pod = { busyboxImage: "busybox:1.35", imagePullSecrets: [{ name: "own" }, { name: "mirror" }] };

  const spec = podFor({ repository: "quay.io/coreos/etcd", pod });

  expect(imagesOf(spec)).toEqual(["quay.io/coreos/etcd:v3.6.14", "busybox:1.35"]);
  expect(spec.imagePullSecrets).toEqual([{ name: "own" }, { name: "mirror" }]);
});

test("setting, changing or dropping the defaults restarts no member", () => {
  const annotationKeys = { image: "old.example/coreos/etcd:v3.5.30", imageDefaults: "registry=old.example" };
  const mirrored = { a: { annotationKeys }, b: { annotationKeys }, c: { annotationKeys } };

  for (const scene of [
    { members, readings: { images } },
    { members: mirrored, readings: { images } },
    { members: mirrored },
  ])
    expect(given(scene).members.map(({ needs }) => needs)).toEqual([undefined, undefined, undefined]);
  expect(steps({ members, readings: { images } })).toEqual([]);
});

test("an upgrade under other defaults takes a new Pod, as the old one lacks the pull secrets", () => {
  const needs = (readings) => given({ spec: { version: "3.5.31", pod: durable }, members, readings }).members[0].needs;

  expect(needs({})).toBe("restart");
  expect(needs({ images })).toBe("recreate");
});

test("only a Pod that was made under other defaults is given up for failing to pull", () => {
  const mends = (annotationKeys) => {
    const observation = given({ members: { a: { annotationKeys } }, readings: { images } });
    const pod = { ...observation.members[0].pod, trouble: { reason: "ImagePullFailed" } };
    return !runsTarget(observation, observation.target, pod);
  };

  expect(mends({})).toBe(true);
  const imageDefaults = "registry=mirror.example/k8s secret=mirror";
  expect(mends({ imageDefaults, image: "mirror.example/k8s/coreos/etcd:v3.5.30" })).toBe(false);
});
