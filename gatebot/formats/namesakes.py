"""Give different cases that share a name different ids."""

from collections import Counter

from gatebot.formats.rows import Row


def tell_namesakes_apart(rows: list[Row]) -> list[Row]:
    """Give each row that shares its id its full id, and number those that share that too. Return the rows."""
    uses = Counter(row.id for row in rows)
    seen: Counter[str] = Counter()
    for row in rows:
        full_id = row.full_id or row.id
        seen[full_id] += 1
        if seen[full_id] > 1:
            full_id += f" #{seen[full_id]}"
            row.full_id = full_id
        if uses[row.id] > 1:
            row.id = full_id
    return rows
