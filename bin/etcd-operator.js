#!/usr/bin/env node
import { launch } from "./launch.js";

const isPartOfRebuild = ["receive-snapshot", "catch-up", "lend-snapshot"].includes(process.argv[2]);
launch("etcd-operator", isPartOfRebuild ? "rebuild-commands" : "main");
