"""The live view of a published table. It shows published values only."""

from typing import Any

from pmxnoise.display import card_of
from pmxnoise.display.explorer import Explorer, Scene, menu
from pmxnoise.tables.cells.dimensions import UNNAMED, columns_of
from pmxnoise.tables.publish.additive import AdditiveTable
from pmxnoise.tables.seam import VIEWS


@VIEWS.register
def explore_table(whole: AdditiveTable) -> Explorer:
    first = next(iter(whole.tables))

    def scene(variable: str, rows: str, columns: tuple[str, ...], table: str = first) -> Scene:
        pivot = (whole if table == UNNAMED else whole[table]).pivot(rows, columns, variable)
        card = card_of(pivot)
        return Scene(pivot, card.footnote, notices=whole.objections, tables=card.tables)

    def down(table: str) -> dict[str, Any]:
        return {str(name): name for name in columns_of(whole.tables[table])}

    def across(table: str, rows: str) -> dict[str, Any]:
        others = [nested for nested in whole.tables[table] if rows not in nested]
        return {str(name): (name,) for name in columns_of(others)} | {"(totals only)": ()}

    linked = len(whole.tables) > 1
    controls = {"table": menu("Table", {name: name for name in whole.tables})} if linked else {}
    controls |= {
        "variable": menu("Variable", {str(value): value for value in whole.values}),
        "rows": menu("Rows", down if linked else down(first)),
        "columns": menu("Columns", across if linked else lambda rows: across(first, rows)),
    }
    return Explorer("What will readers see?", scene, controls)
