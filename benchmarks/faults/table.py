"""The verdicts as Markdown."""

from .trial import Outcome


def heading(libraries):
    return f"{row('Fault', libraries)}\n|{'---|' * (len(libraries) + 1)}"


def case_row(case, verdicts):
    return row(
        case.name, [v.faulty.outcome + ("" if v.next_turn_works else " †") for v in verdicts]
    )


def totals(results):
    """The closing rows, from one list of verdicts for each case."""
    columns = list(zip(*results, strict=True))

    def total(label, counts):
        return row(f"**{label}**", [sum(map(counts, column)) for column in columns])

    rows = [total(o.capitalize(), lambda v, o=o: v.faulty.outcome is o) for o in Outcome]
    return "\n".join([*rows, total("† Next turn fails", lambda v: not v.next_turn_works)])


def row(label, cells):
    return f"| {label} | {' | '.join(map(str, cells))} |"
