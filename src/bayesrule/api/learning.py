"""The public functions that make a `Model`: `fit`, `load` and `merge`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bayesrule.api.model import Model, announce
from bayesrule.base.public import gather, public
from bayesrule.base.types import FilePath
from bayesrule.data.options import ReadOptions, reading_options
from bayesrule.models.registry import resolve
from bayesrule.models.settings import DEFAULT_MODEL, Settings
from bayesrule.persist import file
from bayesrule.training import fitting
from bayesrule.training.preparation import open_labelled, prepare
from bayesrule.training.training_data import refuse_repeats


@public(reading_options)
def fit(
    data: Any,
    target: Any = None,
    *,
    model: str = DEFAULT_MODEL,
    kinds: str | Mapping[Any, str] | None = None,
    ignore: Sequence[str | int] | str = (),
    weight: Any = None,
    group: Any = None,
    m: float | None = None,
    p: Any = None,
    k: int | None = None,
    radius: float | None = None,
    bandwidth: float | str | Mapping[Any, float | str] | None = None,
    exact_labels: bool = False,
    class_per_file: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    has_header: bool | None = None,
    skip: int | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    missing: Sequence[str] | None = None,
    sheet: str | None = None,
) -> Model:
    """Learn a model from a table.

    Parameters
    ----------
    data : table
        A path or a list of paths; a pandas, Polars or Dask frame; an array or sparse matrix;
        a dict of columns; or rows as dicts.
    target : str, int or vector, default None
        The column of classes, by name or by number from 1, or the labels themselves. By default
        it is the last column.
    model : str, default "auto"
        "auto" is a calibrated ensemble. The textbook models are "naive", "tan", "aode", "lda",
        "qda" and "neighbors".
    kinds : str or dict, default None
        One kind for all columns, or a kind by column: "gaussian", "categorical", "binned",
        "kernel", "poisson", "counts", "binary", "text" or "ignore". By default the cells decide.
    ignore : str or sequence, default ()
        Columns to leave out.
    weight : str or vector, default None
        A column of row weights, or the weights themselves.
    group : str, vector or False, default None
        A column, or a vector, whose equal values mark the rows of one subject. Every test of the
        model keeps them together, and the column is no feature. By default, copies, a subject
        column and runs of similar rows are found. False takes every row as independent.
    m : float, default None
        The pseudo-count of the m-estimate (n_c + m p) / (n + m). By default it is the number of
        levels, which with the default `p` is add-one smoothing.
    p : float or dict, default None
        The m-estimate's prior: a number, a dict by level, or a dict of such dicts by column.
        By default it is 1 / levels.
    k : int, default None
        How many rows the "neighbors" model counts. None means 15.
    radius : float, default None
        Makes the "neighbors" model count the rows within this distance instead.
    bandwidth : float or dict, default None
        The Parzen window of the columns of the kind "kernel": its standard deviation in the
        column's units, or a dict of them by column. By default Silverman's rule chooses it.
    exact_labels : bool, default False
        Keep apart classes that differ only in case or spacing, instead of refusing them.
    class_per_file : bool, default False
        Each file holds the rows of one class, which is named by the file's stem. A folder is a
        class too, and its text files are documents. A lone folder stands for its subfolders.
    encoding, separator, has_header, skip, decimal, dates, missing, sheet
        As in `bayesrule.fit`.

    Returns
    -------
    Model

    Examples
    --------
    >>> import bayesrule as br
    >>> model = br.fit("study.csv", target="diagnosis", ignore="cell_id")
    >>> model.classes
    ['benign', 'malignant']
    """
    settings = resolve(gather(Settings, locals()))
    reading = gather(ReadOptions, locals())
    source = open_labelled(data, target, weight, group, reading, class_per_file=class_per_file)
    seen = tuple(source.fingerprints())
    refuse_repeats(seen, "The same file is given twice.")
    fitted = fitting.train(settings, prepare(source, settings, target, ignore, weight, group))
    return announce(replace(fitted, seen=seen), source.notes)


@public()
def load(path: FilePath) -> Model:
    """Read a model's file, from this release or any earlier one. Loading runs no code.

    Parameters
    ----------
    path : path
        A file that `Model.save` or the command `fit` wrote.

    Returns
    -------
    Model

    Examples
    --------
    >>> import bayesrule as br
    >>> br.fit("cars.csv", model="naive").save("model.json")
    >>> br.load("model.json").name
    'naive'
    """
    return Model(file.load(path))


@public()
def merge(models: Iterable[Model | FilePath]) -> Model:
    """Join textbook models of different rows into the model that one fit on all would give.

    Parameters
    ----------
    models : iterable of Model or path
        Models with the same columns and settings.

    Returns
    -------
    Model

    Examples
    --------
    >>> import bayesrule as br
    >>> north = br.fit({"x": [1.0, 2.5], "y": ["a", "a"]}, model="naive")
    >>> south = br.fit({"x": [4.0, 5.5], "y": ["b", "b"]}, model="naive")
    >>> br.merge([north, south]).counts
    {'a': 2, 'b': 2}
    """
    opened = (load(model) if isinstance(model, str | os.PathLike) else model for model in models)
    return announce(fitting.merge([model.fitted for model in opened]))
