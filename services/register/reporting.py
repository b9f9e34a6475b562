"""Reports on a channel's products, with what its lexicon knows."""

from datetime import tzinfo
from weakref import WeakKeyDictionary

from shengci.miner.products.knowledge import Knowledge
from shengci.miner.products.report import product_report
from shengci.miner.products.rows import ProductQuestion, ProductReport
from shengci.services.lexicon_store.decisions.aliases import Aliases
from shengci.services.lexicon_store.decisions.products import ProductDecisions
from shengci.services.lexicon_store.imported import imported_entries
from shengci.services.lexicon_store.lexicon import Lexicon
from shengci.services.register.loading import current_register

_latest: WeakKeyDictionary[Lexicon, tuple[bytes, Knowledge]] = WeakKeyDictionary()


def channel_products(lexicon: Lexicon, question: ProductQuestion, zone: tzinfo) -> ProductReport:
    with current_register(lexicon.store, lexicon.channel, zone) as register:
        return product_report(register, question, channel_knowledge(lexicon), zone)


def channel_knowledge(lexicon: Lexicon) -> Knowledge:
    """The same object for as long as nothing is written to the lexicon."""
    revision = lexicon.revision()
    if lexicon not in _latest or _latest[lexicon][0] != revision:
        _latest[lexicon] = revision, _read_knowledge(Lexicon(lexicon.store, lexicon.channel))
    return _latest[lexicon][1]


def _read_knowledge(lexicon: Lexicon) -> Knowledge:
    """A one-way alias, such as 苹果手机 => iPhone, does not say that two brands are one."""
    aliases = Aliases(lexicon).all().values()
    return Knowledge(
        aliases=[alias.names for alias in aliases if alias.state == "active" and alias.alias == alias.names],
        non_aliases=[alias.names for alias in aliases if alias.state == "rejected"],
        known=lambda keys: imported_entries(lexicon, keys),
        rejected=lambda keys: {key for key, stored in lexicon.get(keys).items() if stored.state == "rejected"},
        rulings=ProductDecisions(lexicon).rulings(),
    )
