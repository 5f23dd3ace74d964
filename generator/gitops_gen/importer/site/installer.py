"""Decide whether the site installs MetalLB, or leaves that to whatever does so today."""

from gitops_gen.importer.draft import ASSUMED, INSTALL, LAYER_NAMES, TARGET, VERSION, SettingPath, SiteDraft
from gitops_gen.importer.located import Located
from gitops_gen.metallb.releases import LATEST
from gitops_gen.metallb.settings import INSTALL_SETTINGS

CRDS: SettingPath = ("crds",)
CONFIG_CHART: SettingPath = ("configChart",)


def decide_install(draft: SiteDraft) -> None:
    """Set `metallb.install`, and with it the settings that add the fewest files to the repository."""
    has_installer = draft.release or draft.has_workloads or draft.before_0_14
    if draft.options.install or (has_installer and not draft.leaves_installer):
        draft.settings[CRDS] = Located("reference")
        draft.settings[CONFIG_CHART] = Located(False)
        return
    draft.settings[INSTALL] = Located(False)
    _drop_install_settings(draft)
    _report_not_installing(draft)
    if draft.keeps_owners or TARGET not in draft.inferred:
        reason = "the configuration is then a plain base, for whatever applies the old files"
        draft.inferred[TARGET] = (Located("kustomize"), reason)
    if draft.operator:
        _guess_version(draft)


def _drop_install_settings(draft: SiteDraft) -> None:
    draft.patches.clear()
    unused = {("metallb", key) for key in INSTALL_SETTINGS} | {(*LAYER_NAMES, "crds"), (*LAYER_NAMES, "release")}
    for setting in (*draft.settings, *draft.inferred):
        if setting in unused or setting[:2] in unused:
            draft.settings.pop(setting, None)
            draft.inferred.pop(setting, None)


def _guess_version(draft: SiteDraft) -> None:
    """Assume the latest version. A site that does not install MetalLB uses it only for the checks."""
    if VERSION not in draft.settings and not draft.options.version:
        draft.settings[VERSION] = Located(str(LATEST))
        message = f"`metallb.version` is a guess, {LATEST}: the operator chooses the release, and no file says which"
        hint = "set the release that runs, so that the checks follow its rules"
        draft.report(ASSUMED, draft.operator, message, hint, severity="hazard")


def _report_not_installing(draft: SiteDraft) -> None:
    if draft.options.install is False:
        return
    if draft.operator:
        reason = "the operator installs MetalLB"
    elif draft.release:
        reason = "this release goes on installing MetalLB, with its own values"
    else:
        reason = "nothing in the input installs MetalLB"
    hint = "to have the site install it, use --install"
    draft.report(ASSUMED, draft.operator or draft.release, f"`metallb.install` is `false`: {reason}", hint)
