"""The kinds of column, as a page names them."""

from bayesrule.base.language import pgettext

KIND_NAMES = {
    str(name): name
    for name in (
        pgettext("kind", "gaussian"),
        pgettext("kind", "categorical"),
        pgettext("kind", "binned"),
        pgettext("kind", "kernel"),
        pgettext("kind", "poisson"),
        pgettext("kind", "counts"),
        pgettext("kind", "binary"),
        pgettext("kind", "text"),
        pgettext("kind", "ignore"),
    )
}
