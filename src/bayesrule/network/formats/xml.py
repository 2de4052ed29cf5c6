"""Reading XMLBIF, and GeNIe's XDSL."""

from xml.etree.ElementTree import Element, ParseError

from bayesrule.base.errors import InputError
from bayesrule.network.formats.listed import Listed, not_read
from bayesrule.network.graph import Definition

_OTHER_ROOTS = {"probmodelxml": "OpenMarkov's PGMX", "analysisnotebook": "Microsoft's XBN"}
_KINDS = {
    "decision": "a decision node",
    "utility": "a utility node",
    "mau": "a multi-attribute utility node",
    "noisymax": "a noisy-max node",
    "noisyadder": "a noisy-adder node",
    "equation": "an equation node",
}


def parse_xml(text: str) -> Definition:
    try:
        from defusedxml.ElementTree import fromstring
    except ImportError:
        raise InputError(
            'XMLBIF and XDSL need the library defusedxml. Install it with: pip install ".[formats]"'
        ) from None
    try:
        root: Element = fromstring(text.lstrip())
    except ParseError as error:
        raise InputError(f"The XML is damaged: {error}.") from None
    except ValueError:
        raise InputError("The XML declares entities, which are not read.") from None
    for element in root.iter():  # Writers differ in case and in namespaces.
        element.tag = element.tag.rpartition("}")[2].lower()
        element.attrib = {key.lower(): value for key, value in element.attrib.items()}
    if root.tag == "smile":
        return _xdsl(root)
    if root.tag in ("bif", "network"):
        return _xmlbif(root)
    kind = _OTHER_ROOTS.get(root.tag, f"XML of the type <{root.tag}>")
    raise InputError(f"This is {kind}, which is not read. Save it as XMLBIF or XDSL.")


def _texts(element: Element, *tags: str) -> list[str]:
    return ["".join(child.itertext()).strip() for child in element if child.tag in tags]


def _text(element: Element, tag: str) -> str:
    return " ".join(_texts(element, tag))


def _refusal(name: str, kind: str) -> InputError:
    return not_read(name, _KINDS.get(kind, f"a node of the type {kind!r}"))


def _xmlbif(root: Element) -> Definition:
    if len(list(root.iter("network"))) > 1:
        raise InputError("The file holds several networks. Save one alone.")
    variables = list(root.iter("variable"))
    for variable in variables:
        for kind in (variable.get("type", "nature"), *_texts(variable, "type")):
            if kind.lower() not in ("nature", "chance", "discrete"):
                raise _refusal(_text(variable, "name"), kind.lower())
    network = Listed((_text(v, "name"), _texts(v, "outcome", "value")) for v in variables)
    for table in (*root.iter("definition"), *root.iter("probability")):
        network.add(_text(table, "for"), _texts(table, "given"), _text(table, "table"))
    return network.definition


def _xdsl(root: Element) -> Definition:
    nodes = root.findall("nodes/*")
    for node in nodes:
        if node.tag not in ("cpt", "deterministic"):
            raise _refusal(node.get("id", ""), node.tag)
        if node.get("dynamic"):
            raise not_read(node.get("id", ""), "a node of a dynamic network")
    if root.find("dynamic/*") is not None:
        raise InputError("This is a dynamic network, which is not read. Unroll it first.")
    network = Listed(
        (node.get("id", ""), [state.get("id", "") for state in node.findall("state")])
        for node in nodes
    )
    # aGrUM lists the parents the other way round: in its tables the first changes fastest.
    by_agrum = any(genie.get("app", "").startswith("aGrUM") for genie in root.iter("genie"))
    for node, name, states in zip(nodes, network.names, network.states, strict=True):
        numbers = _text(node, "probabilities")
        if node.tag == "deterministic":
            results = map(states.find, _text(node, "resultingstates").split())
            numbers = " ".join(str(int(k == own)) for own in results for k in range(len(states)))
        network.add(name, _text(node, "parents").split()[:: -1 if by_agrum else 1], numbers)
    return network.definition
