"""Fetch one folder at a tag with the git program, which brings the user's credentials, proxies and mirrors."""

import os
import posixpath
import re
import shlex
import tempfile

from gitops_gen.kube.crds import KUSTOMIZATION_FILES
from gitops_gen.sources.pins import MAX_SOURCE_BYTES, MAX_SOURCE_FILES, Pin
from gitops_gen.sources.retry import Unreachable, with_retries
from gitops_gen.sources.scratch_repository import ScratchRepository
from gitops_gen.system.git_objects import read_objects

_FETCH = ("fetch", "--quiet", "--no-tags", "--no-auto-gc")
_NO_BLOBS = "--filter=blob:none"
_SAFE_NAME = re.compile(r"(?!\.)[\w.+@-]+(/(?!\.)[\w.+@-]+)*", re.ASCII)
_HIDDEN_NAME = re.compile(r"(^|/)\.(?!\.)")
_NO_SUCH_TAG = re.compile("couldn't find remote ref|invalid refspec")
_SSH_NEEDS_AN_ANSWER = re.compile(r"Host key verification failed|Permission denied \(")
_OTHER_HASH = re.compile("mismatched algorithms|does not support our object format|does not support algorithm")


class _ServerUsesSha256(Exception):
    pass


class _ServerRejectsBlobRequests(Exception):
    """A server that speaks only protocol v0 accepts the filter, and then will not send the blobs."""


def fetch_git(pin: Pin) -> tuple[str, dict[str, bytes]]:
    """The tag's commit, and the YAML files at the pin's path, by their names relative to that path."""
    return with_retries(pin, lambda: _attempt(pin))


def _attempt(pin: Pin, object_format: str = "sha1", partial: bool = True) -> tuple[str, dict[str, bytes]]:
    """Fetch once. With `partial`, fetch the commit without its files, and then only the files that are needed."""
    try:
        with tempfile.TemporaryDirectory(prefix="gitops-gen-") as folder:
            git = ScratchRepository(folder)
            # The format must be the server's, whatever the user prefers for new repositories.
            git.environment["GIT_DEFAULT_HASH"] = object_format
            git.run("init", "--quiet", "--bare", "--template=")
            commit = _fetch_tag(git, pin, partial)
            return commit, _fetch_files(git, pin, commit, partial)
    except _ServerUsesSha256:
        return _attempt(pin, "sha256", partial)
    except _ServerRejectsBlobRequests:
        return _attempt(pin, object_format, partial=False)


def _fetch_tag(git: ScratchRepository, pin: Pin, partial: bool) -> str:
    git.run("remote", "add", "--", "origin", pin.url)
    options = ["--depth=1", _NO_BLOBS] if partial else ["--depth=1"]
    try:
        git.run(*_FETCH, *options, "origin", f"refs/tags/{pin.tag}")
    except Unreachable as failure:
        cause = str(failure)
        if _NO_SUCH_TAG.search(cause):
            hint = "check the version; a mirror or a clone may need its tags fetched"
            raise pin.refusal(f"{pin.url} has no tag {pin.tag}", hint) from None
        if _OTHER_HASH.search(cause) and git.environment["GIT_DEFAULT_HASH"] == "sha1":
            raise _ServerUsesSha256 from None
        if _SSH_NEEDS_AN_ANSWER.search(cause):
            failure.hint = (
                f"SSH cannot prompt here: run `git ls-remote {shlex.quote(pin.url)}` once to check and accept the "
                "host's key, and load a key that has a passphrase with `ssh-add`"
            )
        raise
    return git.run("rev-parse", "FETCH_HEAD^{commit}").decode().strip()


def _fetch_files(git: ScratchRepository, pin: Pin, commit: str, partial: bool) -> dict[str, bytes]:
    blobs = _yaml_blobs(pin, git.run("ls-tree", "-rz", commit, "--", pin.path or "."))
    request = "".join(f"{blob}\n" for blob in blobs.values()).encode()
    if partial:
        try:
            git.run("-c", "fetch.negotiationAlgorithm=noop", *_FETCH, _NO_BLOBS, "--stdin", "origin", stdin=request)
        except Unreachable as failure:
            if failure.transient:
                raise
            raise _ServerRejectsBlobRequests from None
    sizes = git.run("cat-file", "--batch-check=%(objectsize)", stdin=request).split()
    if sum(map(int, sizes)) > MAX_SOURCE_BYTES:
        raise pin.refusal(f"{pin.path} in {pin} is over {MAX_SOURCE_BYTES >> 20} MiB", "name only the CRDs' folder")
    contents = read_objects(git.run, blobs.values())
    return {name: contents[blob] for name, blob in blobs.items()}


def _yaml_blobs(pin: Pin, listing: bytes) -> dict[str, str]:
    """The blob id of each YAML file in the output of `git ls-tree -z`."""
    blobs = {}
    for row in filter(None, os.fsdecode(listing).split("\0")):
        details, path = row.split("\t", 1)
        mode, _, blob = details.split()
        name = posixpath.basename(path) if path == pin.path else path.removeprefix(f"{pin.path}/")
        if not name.endswith((".yaml", ".yml", *KUSTOMIZATION_FILES)) or _HIDDEN_NAME.search(name):
            continue
        is_regular_file = mode.startswith("100")
        if not is_regular_file or not _SAFE_NAME.fullmatch(name):
            raise pin.refusal(f"{path} in {pin} is a link, or has an unsafe name", "name a folder of plain files")
        blobs[name] = blob
    if not blobs:
        raise pin.refusal(f"{pin} has no YAML files at {pin.path}", "check the path, which may differ between releases")
    if len(blobs) > MAX_SOURCE_FILES:
        raise pin.refusal(f"{pin.path} in {pin} has over {MAX_SOURCE_FILES} files", "name only the CRDs' folder")
    return blobs
