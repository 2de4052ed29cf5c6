"""Reading a network from a file, whose content says which format it is in."""

import os
import re
from pathlib import Path

from bayesrule.base.errors import InputError
from bayesrule.base.limits import MODEL_BYTES, require_within
from bayesrule.base.types import FilePath
from bayesrule.data.readers.text import as_utf8, open_bytes
from bayesrule.network.bif_reader import parse_bif
from bayesrule.network.graph import Definition, Graph

_READ = "Save it as BIF, XMLBIF, XDSL or Hugin's .net."
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding=["'](?!(?i:utf|us-ascii))([\w.-]+)""")
_COMMENTS = r"(?:\s|%[^\n]*+|//[^\n]*+|/\*.*?\*/)*+"
_HUGIN = re.compile(rf"{_COMMENTS}(?:net|class|node|discrete|continuous|potential)\b", re.DOTALL)
_OTHER_STARTS = {
    r"bnet\b": "Netica's DNE",
    r"belief\s+network\b": "Microsoft's DSC",
    r"(?:BAYES|MARKOV)\s": "UAI",
    r"(?:strict\s+)?digraph\b": "Graphviz's DOT",
    r"\{": "JSON",
}
_OTHER_ENDINGS = {
    ".neta": "Netica's binary",
    ".hkb": "Hugin's binary",
    ".dsl": "GeNIe's old DSL",
    ".xbl": "BayesiaLab's",
    ".cmpx": "AgenaRisk's",
    ".o3prm": "O3PRM",
    ".bgum": "aGrUM's binary",
    ".rda": "R's",
    ".rds": "R's",
    ".pkl": "Python's pickle",
}


def read_network(path: FilePath, encoding: str | None) -> Definition:
    name = os.fspath(path)
    content = open_bytes(name)
    if other := _OTHER_ENDINGS.get(Path(name).suffix.lower()):
        raise _not_read(name, other)
    require_within(content.size, MODEL_BYTES, f"bytes in {name}", "Is it a network?")
    declared = _DECLARED.match(content.read(0, min(content.size, 200)))
    content, _ = as_utf8(content, encoding or (declared[1].decode() if declared else None))
    try:
        text = content.read(0, content.size).decode("utf-8-sig")
    except UnicodeError:
        raise InputError(f"{name} is not UTF-8 text throughout. Set `encoding=`.") from None
    for start, other in _OTHER_STARTS.items():
        if re.match(_COMMENTS + start, text, re.DOTALL):
            raise _not_read(name, other)
    if text.lstrip().startswith("<"):
        from bayesrule.network.formats.xml import parse_xml as parse
    elif _HUGIN.match(text):
        from bayesrule.network.formats.hugin import parse_hugin as parse
    else:
        return parse_bif(text, name)
    try:
        Graph(*(definition := parse(text)))  # So that its faults are reported with the file.
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    return definition


def _not_read(name: str, kind: str) -> InputError:
    return InputError(f"{name} is in {kind} format, which is not read. {_READ}")
