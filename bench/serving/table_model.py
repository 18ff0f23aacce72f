"""From a table to a model that answers new rows of it."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..core.arrays import Array, plain
from ..core.errors import InputError, listed
from ..core.messages import html_lines, printable
from ..core.names import spelling
from ..core.values import admitted
from ..data.files.features import pooled_data
from ..data.files.input_files import read_inputs
from ..data.files.layout import Layout
from ..data.files.new_rows import NewRows, read_like, warn_of_new_categories
from ..data.files.outputs import Outputs, label_numbers
from ..data.files.reading import READING, Reading
from ..decision import restoring
from ..decision.monitoring import Checkup, Earlier
from ..decision.predictor import Predictor
from ..estimator import CautiousClassifier
from ..pipeline import FittedMethod, as_given
from ..plugins.option_fields import FilePath, accepting, as_texts, is_path
from . import model_file

Table: TypeAlias = FilePath | pd.DataFrame

_SAME_ANSWER = 1e-4  # single precision differs by less between processors


def _check_dates_are_clear(layout: Layout) -> None:
    """Either reading would do in a comparison, but later rows may fit only the other."""
    if unclear := [name for name, forms in layout.dates.items() if len(forms) > 1]:
        raise InputError(
            f"In {listed(unclear)}, the day or the month may come first. Write 2024-01-31, or "
            "--drop the column."
        )


@dataclass(frozen=True, eq=False, repr=False)
class TableModel:
    """A trained model with its rule, as `train` makes it and `bench calibrate --data` saves it.

    Its methods are those of `Predictor`, but take a table: a file or a DataFrame. The table is read
    as the training table was, by column name. It needs no labels, and may have other columns too.

    Attributes
    ----------
    method : str
        The method as it was written, with its model.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers = load_iris(as_frame=True).frame
    >>> model = bench.TableModel.train("logistic/ndc", flowers, target="target")
    >>> model.save("iris.model")
    >>> bench.TableModel.load("iris.model").predict_labels(flowers.head(2))
    [['0'], ['0']]
    """

    method: str
    _fitted: FittedMethod
    _layout: Layout

    @classmethod
    @accepting([one for one in READING if one.key != "time"])
    def train(
        cls,
        method: str,
        table: Table | Sequence[Table],
        *,
        calibration: float = 0.2,
        cross: int | None = None,
        stratify: bool = False,
        seed: int = 0,
        note: str | None = None,
        **flags: Any,
    ) -> "TableModel":
        """Train a model on a table, and calibrate its rule.

        Parameters
        ----------
        method : str
            `[model/]rule[+tuner]`. The model is `logistic` by default.
        table : path, DataFrame or a list of those
            Several are pooled.
        calibration, cross, stratify
            As in `CautiousClassifier`.
        seed : int
            Seeds the split, the model and the tuner.
        note : str, optional
            Any text to keep with it.
        """
        reading = Reading.of(flags)
        data, inputs = pooled_data(table if isinstance(table, list | tuple) else [table], reading)
        _check_dates_are_clear(data.layout)
        inputs |= read_inputs(reading)
        by_row = {"by": inputs.pop("by", None), "groups": inputs.pop("group", None)}
        split = {"calibration": calibration, "cross": cross, "stratify": stratify}
        settings: dict[str, Any] = {**split, **inputs}
        classifier = CautiousClassifier(method, random_state=seed, **settings)
        parsed = classifier._parsed()
        y = pd.Categorical(data.y) if data.classes else data.y
        fitted = classifier.fit(data.X, y, **by_row)._fitted

        roles = dict(reading.columns)
        if "segments" not in parsed.deciding.needs:
            roles.pop("by", None)
        layout = replace(data.layout, flags={**data.layout.flags, **roles})
        text = f"{parsed.model.text}/{parsed.text}" if parsed.decision else parsed.text
        return cls(text, replace(fitted, rule=replace(fitted.rule, note=note)), layout)

    @property
    def rule(self) -> Predictor:
        """What turns the model's outputs into sets."""
        return self._fitted.rule

    @property
    def classes(self) -> list[str]:
        return self.rule.classes

    @property
    def features(self) -> list[str]:
        """The columns that a new table must have."""
        return list(self._layout.features)

    @property
    def promise(self) -> str:
        """What it guarantees of new rows, in words."""
        return self.rule.promise

    def _facts(self) -> dict[str, str]:
        return self.rule._facts() | {"method": self.method, "features": listed(self.features, 6)}

    def __repr__(self) -> str:
        return printable("\n".join(f"{name}: {fact}" for name, fact in self._facts().items()))

    def _repr_html_(self) -> str:
        return html_lines(self._facts())

    def _read(self, table: Table, reading: Reading) -> NewRows:
        """The columns that had a role in training keep it. Rows need not have groups."""
        flags = self._layout.flags
        recalled = {"by": flags["by"]} if "by" in flags else {}
        rows = read_like(
            table, self._layout, replace(reading, inputs=recalled | {**reading.inputs})
        )
        if "group" not in rows.inputs and rows.table.has(str(flags.get("group", "")) or None):
            rows.inputs["group"] = rows.table.names(str(flags["group"]), "group")
        warn_of_new_categories(rows, self._layout)
        return rows

    def _outputs(self, rows: NewRows) -> Outputs:
        """The model's evidence on them, with all that its rule is given."""
        given = self._fitted.rows(rows.X, rows.inputs)
        inputs = given.context.by_row.arguments
        values: Any = given.evidence
        return Outputs(
            values, self.classes, index=rows.table.index, others=rows.sides, inputs=inputs
        )

    def _labelled(self, rows: NewRows, unknown: Collection[str] = ()) -> Outputs:
        """Any row may lack its label."""
        if rows.target is None:
            raise InputError(
                f"{rows.table.source} has no column {self._layout.target!r}. Name its labels with "
                "--target."
            )
        unknown = [*unknown, *map(spelling, self.rule.unknown)]
        labels = rows.table.labels(rows.target, [*self.classes, *unknown])
        y = label_numbers(rows.table, rows.target, labels, self.classes, unknown)
        return replace(self._outputs(rows), y=y)

    def _ask(self, question: Any, table: Table) -> Any:
        rows = self._read(table, Reading())
        rows.table.check_has_no_empty_row()
        outputs = self._outputs(rows)
        return question(outputs.values, **outputs.inputs)

    def predict_set(self, table: Table) -> Array:
        """The sets, bool (n, K), whose columns follow `classes`."""
        return np.asarray(self._ask(self.rule.predict_set, table))

    def predict_labels(self, table: Table) -> list[list[str]]:
        """A list of classes for each row, the likeliest first."""
        return list(self._ask(self.rule.predict_labels, table))

    def predict_nodes(self, table: Table) -> list[str | None]:
        """As `Predictor.predict_nodes`."""
        return list(self._ask(self.rule.predict_nodes, table))

    def p_values(self, table: Table) -> Array:
        """As `Predictor.p_values`."""
        return np.asarray(self._ask(self.rule.p_values, table))

    def explain(self, table: Table) -> pd.DataFrame:
        """As `Predictor.explain`."""
        options = self._ask(self.rule.explain, table)
        if is_path(table):
            return options
        return options.assign(row=admitted(table).index[options["row"]])

    def check(
        self,
        table: Table,
        *,
        history: Earlier = None,
        target: str | None = None,
        unknown: Collection[str] = (),
    ) -> Checkup:
        """Check a table, as `Predictor.check` does.

        Parameters
        ----------
        table : path or DataFrame
            New rows, with labels or without.
        history : optional
            As in `Predictor.check`.
        target : str, optional
            The column of labels, if it is not named as it was in training.
        unknown : list
            Further labels that fit no class.
        """
        reading = Reading.of({"target": target, "unknown": unknown})
        rows = self._read(table, reading)
        outputs = self._labelled(rows, reading.unknown) if rows.target else self._outputs(rows)
        return self.rule._checkup(outputs.values, outputs.y, outputs.inputs, history)

    def updated(self, table: Table, *, sets: Any = None) -> "TableModel":
        """As `Predictor.updated`. The trained model stays the same."""
        rows = self._read(table, Reading())
        outputs = self._labelled(rows) if rows.target else self._outputs(rows)
        y = outputs.y if rows.target else None
        given = self.rule._rows(outputs.values, False, outputs.inputs)
        return self._with_rule(self.rule._updated(given, y, self.rule._served(sets, table)))

    def _with_rule(self, rule: Predictor) -> "TableModel":
        return replace(self, _fitted=replace(self._fitted, rule=rule))

    def _on_made_up_rows(self) -> Array:
        evidence = self._fitted.evidence(self._layout.made_up_rows())
        kind = self._fitted.kind
        return kind.probabilities(evidence) if kind.has_probabilities else np.array(evidence, float)

    def save(self, path: FilePath) -> None:
        """Write one file, which `TableModel.load` opens without running any code from it."""
        fitted, rule = self._fitted, self.rule
        about = {
            "method": self.method,
            "promise": self.promise,
            "classes": self.classes,
            "made": rule.made,
            "note": rule.note,
            "unknown": rule.unknown,
            "settings": fitted.settings,
            "layout": asdict(self._layout),
            "answers": self._on_made_up_rows(),
        }
        trained = [fitted.model, fitted.prepare_features, list(fitted.fold_models)]
        saved_rule = None if fitted.gives_sets else rule._encoded()
        contents = model_file.Contents(plain(about, "A model's parameters"), saved_rule, trained)
        model_file.write(Path(path), contents)

    @classmethod
    def load(cls, path: FilePath, *, trust: Collection[str] = ()) -> "TableModel":
        """Read what `save` wrote.

        Parameters
        ----------
        path : str or Path
            The file. If the model or the rule is a plugin's, import that plugin first.
        trust : list of str
            The full names of further types that it may hold, as for another library's model.
        """
        file = Path(path)
        with model_file.blamed(file):
            contents = model_file.read(file, as_texts(trust))
            about = contents.about
            if contents.rule:
                rule = restoring.decoded(contents.rule, file)
            else:
                rule = as_given(about["classes"], about["unknown"])
                rule = replace(rule, made=about["made"], note=about["note"])
            trained, prepare, fold_models = contents.trained
            fitted = FittedMethod(trained, rule, prepare, about["settings"], fold_models)
            model = cls(about["method"], fitted, Layout(**about["layout"]))
            if not np.allclose(model._on_made_up_rows(), about["answers"], atol=_SAME_ANSWER):
                raise InputError(
                    f"{file} does not answer here as it did when it was saved. Install the "
                    f"libraries that it had ({listed(map(' '.join, about['libraries'].items()))}), "
                    "or train it again."
                )
        return model
