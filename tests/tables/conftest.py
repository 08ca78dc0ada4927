import pytest
import xlsxwriter

from infoyield.errors import InputError
from infoyield.model.design_space.factors import Design, Factor
from infoyield.model.outcomes import Outcome
from infoyield.tables.layout import Layout
from infoyield.tables.runs.data import read_data


class Bench:
    """Saves tables in a folder and reads them, by default for a study of rate against conc."""

    def __init__(self, folder):
        self.folder = folder
        self.study()

    def study(self, factors=None, outcomes=None, columns=None, named=None, groups=()):
        factors = {"conc": (0.5, 1.0)} if factors is None else factors
        outcomes = outcomes or [Outcome("rate", "real")]
        design = Design({name: Factor(name, levels) for name, levels in factors.items()}, named)
        self.layout = Layout(design, {o.name: o for o in outcomes}, columns or {}, groups)

    def save(self, text, name="data.csv", encoding="utf-8"):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode(encoding))
        return path

    def workbook(self, **sheets):
        path = self.folder / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "dd-mmm"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for (row, column), cells in rows.items():
                    sheet.write_row(row, column, cells)
        return path

    def read(self, *sources):
        saved = [
            self.save(source, f"t{number}.csv") if isinstance(source, str) else source
            for number, source in enumerate(sources, 1)
        ]
        return read_data(saved, self.layout, folder=self.folder)

    def values(self, *sources):
        runs = self.read(*sources).runs
        return {name: column.tolist() for name, column in (runs.settings | runs.outcomes).items()}

    def refusal(self, *sources):
        with pytest.raises(InputError) as caught:
            self.read(*sources)
        return str(caught.value)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)
