"""Draw each cluster as a Mermaid flowchart, with its errors marked. An arrow points to what has to come later."""

import re

from gitops_gen.audit.explain import describe_need
from gitops_gen.audit.graph import Need
from gitops_gen.audit.run import Audit, ClusterResult
from gitops_gen.repository.model import HELM_RELEASE, Owner

_STYLES = [
    "classDef fault fill:#fdd,stroke:#c00,stroke-width:3px,color:#000",
    "classDef blocked fill:#eee,stroke:#999,color:#666",
]
_LABELS = {"parent": "applies", "dependsOn": "dependsOn", "wait": "wait"}


def as_mermaid(audit: Audit) -> str:
    lines = ["flowchart LR"]
    edges: dict[str, bool] = {}
    for number, result in enumerate(audit.clusters):
        drawing = _Drawing(result, f"c{number}")
        lines += [f'  subgraph c{number}["{_escaped(result.cluster.root)}"]', *drawing.nodes(), "  end"]
        edges |= drawing.edges()
    lines += edges
    marked = [str(index) for index, is_error in enumerate(edges.values()) if is_error]
    if marked:
        lines.append(f"  linkStyle {','.join(marked)} stroke:#c00,stroke-width:3px")
    return "\n".join([*lines, *(f"  {style}" for style in _STYLES)]) + "\n"


class _Drawing:
    def __init__(self, result: ClusterResult, prefix: str) -> None:
        self.result = result
        self.prefix = prefix
        self.failing: set[Owner] = set()
        for cause in result.outcome.causes:
            self.failing.update(need.owner for need in cause.needs)
        # Releases would double the size of the drawing, so only those that are part of an error are in it.
        owners = [
            owner for owner in result.cluster.declared_owners if owner.kind != HELM_RELEASE or owner in self.failing
        ]
        self.ids = {owner: f"{prefix}n{index}" for index, owner in enumerate(owners)}

    def nodes(self) -> list[str]:
        blocked = set(self.result.outcome.never_ready)
        lines = []
        for owner, name in self.ids.items():
            style = ""
            if owner in self.failing:
                style = ":::fault"
            elif owner in blocked:
                style = ":::blocked"
            lines.append(f'    {name}["{_escaped(f"{owner.kind} {owner.ref.qualified_name}")}"]{style}')
        for index, cause in enumerate(self.result.outcome.causes):
            if not cause.is_cycle:
                lines.append(f'    {self.prefix}f{index}(["{_escaped(_error_text(cause.needs[0]))}"]):::fault')
        return lines

    def edges(self) -> dict[str, bool]:
        """Each edge's line of Mermaid, and whether the edge is part of an error."""
        edges = {}
        for owner in self.ids:
            first_step = self.result.inventory.steps[owner][0]
            for need in first_step.needs:
                if need.reason in ("parent", "dependsOn") and need.prerequisite.providers:
                    edges[self._edge(need.prerequisite.providers[0].owner, need)] = False
        for index, cause in enumerate(self.result.outcome.causes):
            following = [*cause.needs[1:], cause.needs[0]]
            for need, next_need in zip(cause.needs, following, strict=True):
                if not cause.is_cycle:
                    edges[f"  {self.prefix}f{index} --> {self.ids[need.owner]}"] = True
                elif need.reason != "sequence":
                    edges[self._edge(next_need.owner, need)] = True
        edges.pop("", None)
        return edges

    def _edge(self, provider: Owner, need: Need) -> str:
        """The line for an edge from `provider` to the owner that needs it. Empty if the provider is not drawn."""
        if provider not in self.ids or (provider is need.owner and need.reason == "parent"):
            return ""
        label = _LABELS.get(need.reason) or describe_need(need)
        return f'  {self.ids[provider]} -->|"{_escaped(label)}"| {self.ids[need.owner]}'


def _error_text(need: Need) -> str:
    return need.prerequisite.error.code if need.prerequisite.error else f"missing: {describe_need(need)}"


def _escaped(text: str) -> str:
    return re.sub(r"[^\w ./:()-]", lambda match: f"#{ord(match[0])};", text.replace("`", ""))
