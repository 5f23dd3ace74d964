import re
from typing import Annotated

import typer


def command(
    code: Annotated[
        str | None, typer.Argument(metavar="CODE", help="A code, or a key of `allow`. Without one, list the codes.")
    ] = None,
) -> None:
    """Print what a diagnostic's code means, with an example and the fix.

    \b
    Example:
      gitops-gen explain pool-overlap
    """
    from gitops_gen.diagnostics.errors import UsageFailure
    from gitops_gen.diagnostics.wording import closest
    from gitops_gen.explain.catalogue import explanations
    from gitops_gen.explain.text import as_text

    known = explanations()
    if code is None:
        print("\n".join(f"{item.severity:<7} {name}" for name, item in known.items()))
        return
    name = _code_in(code)
    if name not in known:
        intended = closest(name, list(known))
        hint = f"did you mean `{intended}`?" if intended else "`gitops-gen explain` lists the codes"
        raise UsageFailure(f"there is no code `{name}`", hint)
    print(as_text(known[name]))


def _code_in(pasted: str) -> str:
    """Extract the code from `hazard[paths-lost]:` in a message, or from `paths-lost/lan/4be793ad` in `allow`."""
    in_brackets = re.search(r"\[(.*?)\]", pasted)
    key = in_brackets[1] if in_brackets else pasted
    code, _, _ = key.partition("/")
    return code.strip().lower()
