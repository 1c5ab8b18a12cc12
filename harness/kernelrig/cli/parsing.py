"""How every command reads its options and shows its help."""

from collections import Counter, defaultdict
from typing import Any

from typer.core import TyperCommand

from kernelrig.cli.terminal import say
from kernelrig.errors import InputError

_CHOOSE_WHAT_IS_TESTED = {"target", "suite", "where", "vectors", "like", "sweep", "observed"}
"""To keep only the last of two of these would leave the other untested."""
_MOST_UNDER_ONE_HEADING = 12


class StrictCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args([*args])
        for option, times in Counter(given).items():
            if times > 1 and not option.multiple and not getattr(option, "is_flag", False):
                if option.name in _CHOOSE_WHAT_IS_TESTED:
                    raise InputError(
                        f"{option.opts[0]} is given {times} times: `{self.name}` takes one"
                    )
                say(
                    f"warning: {option.opts[0]} is given {times} times, and the last one counts",
                    "yellow",
                )
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """A long list goes under the headings that its options name as their `rich_help_panel`."""
        options = [each for each in self.get_params(ctx) if each.get_help_record(ctx)]
        sections = defaultdict(list)
        for each in options:
            heading = len(options) > _MOST_UNDER_ONE_HEADING and getattr(
                each, "rich_help_panel", None
            )
            is_argument = each.param_type_name == "argument"
            sections["Arguments" if is_argument else heading or "Options"].append(
                each.get_help_record(ctx)
            )
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)
