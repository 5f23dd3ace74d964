"""Run builds: take each result from the cache, or from Kustomize and Helm on every core."""

import math
import os
from collections.abc import Callable
from functools import cached_property

from gitops_gen.repository.builds import cache, helm, kustomize, programs, shards
from gitops_gen.repository.builds.model import BuildJob, BuildResult

# Called with the number of builds that are done, and the number that are known so far.
ProgressCallback = Callable[[int, int], None]

# Kustomize compares each object with every other, so a larger batch costs more than the process that it saves.
_FOLDERS_IN_A_BATCH = 20
_BYTES_IN_A_BATCH = 400_000


class Runner:
    def __init__(self, progress: ProgressCallback | None = None) -> None:
        self.progress = progress
        self.results: dict[bytes, BuildResult] = {}
        self.known = 0
        self.done = 0

    @cached_property
    def kustomize(self) -> programs.Program:
        return programs.find_kustomize()

    @cached_property
    def helm(self) -> programs.Program:
        return programs.find_helm()

    def run(self, builds: list[BuildJob]) -> None:
        runnable = [build for build in builds if build.needs_to_run]
        digests = {build: cache.digest_of(build, self._identity(build)) for build in runnable}
        missing: dict[bytes, BuildJob] = {}
        for build, digest in digests.items():
            if result := self.results.get(digest) or cache.load(digest):
                self.results[digest] = result
            else:
                missing.setdefault(digest, build)
        whole = []
        for build in missing.values():
            if not self._run_in_parts(build):
                whole.append(build)
        self._run_batches(_batches(whole))
        for digest, build in missing.items():
            self.results[digest] = build.result
            cache.store(digest, build.result)
        for build, digest in digests.items():
            build.result = self.results[digest]

    def _run_in_parts(self, build: BuildJob) -> bool:
        """Run a very large build in shards. False if it has to run whole."""
        parts = shards.split(build)
        if not parts:
            return False
        self.run(parts)
        result = shards.joined(parts)
        build.result = result or build.result
        return result is not None

    def _identity(self, build: BuildJob) -> str:
        if build.program == "helm":
            return self.helm.identity
        if "--enable-helm" in build.arguments:
            return self.kustomize.identity + self.helm.identity
        return self.kustomize.identity

    def _run_batches(self, batches: list[list[BuildJob]]) -> None:
        self.known += sum(map(len, batches))
        if len(batches) == 1:
            self._count(self._run_batch(batches[0]))
        elif batches:
            from concurrent.futures import ThreadPoolExecutor  # a run with a warm cache has no use for it

            pool = ThreadPoolExecutor((os.cpu_count() or 1) + 1)
            try:
                for size in pool.map(self._run_batch, batches):
                    self._count(size)
            finally:
                pool.shutdown(cancel_futures=True)

    def _run_batch(self, batch: list[BuildJob]) -> int:
        if batch[0].program == "helm":
            helm.render(self.helm, batch)
        else:
            kustomize.build_together(self.kustomize, batch)
        return len(batch)

    def _count(self, finished: int) -> None:
        self.done += finished
        if self.progress:
            self.progress(self.done, self.known)


def _batches(builds: list[BuildJob]) -> list[list[BuildJob]]:
    batches = []
    groups: dict[str, list[BuildJob]] = {}
    for build in builds:
        if build.program == "helm" or build.batch is None or _size(build) > _BYTES_IN_A_BATCH // 4:
            batches.append([build])
        else:
            groups.setdefault(build.batch, []).append(build)
    for group in groups.values():
        count = math.ceil(max(len(group) / _FOLDERS_IN_A_BATCH, sum(map(_size, group)) / _BYTES_IN_A_BATCH))
        batches += [group[start::count] for start in range(count)]
    return batches


def _size(build: BuildJob) -> int:
    return sum(map(len, build.staged.values()))
