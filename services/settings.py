"""One settings model for flags, `SHENGCI_*` variables and the TOML file, in that order of precedence."""

import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from shengci.core.columns import DateOrder
from shengci.core.errors import ShengciError
from shengci.miner.settings import THRESHOLD, Algorithm, Counting
from shengci.services.defaults import DEFAULT_ZONE, default_models
from shengci.services.units import parse_duration, parse_size

Role = Literal["ingest", "mine", "tag", "serve"]
WebhookFormat = Literal["json", "wecom", "dingtalk", "feishu"]
Language = Literal["zh", "en"]

CHANNEL_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"
_TOPIC_PATTERN = r"^[A-Za-z0-9._-]{1,249}$"


def check_channel(name: str) -> str:
    if not re.fullmatch(CHANNEL_PATTERN, name):
        raise ShengciError(f"{name!r} is no channel name: use up to 64 ASCII letters, digits, '-' and '_'.")
    return name


def _check_webhook(secret: SecretStr) -> SecretStr:
    """What would fail later, in an error that quotes the address."""
    address = secret.get_secret_value().strip()
    with suppress(ValueError):
        parts = urlsplit(address)
        is_plain = re.fullmatch(r"https?://[!-~]+", address) and "@" not in parts.netloc and "#" not in address
        if is_plain and parts.hostname and parts.hostname.encode("idna") and parts.port != 0:
            return SecretStr(address)
    raise ValueError("write an http:// or https:// address in ASCII, with no space and no user name")


def _listed(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _listed_words(value: object) -> object:
    return _listed(re.sub("[，、]", ",", value) if isinstance(value, str) else value)


Duration = Annotated[float, BeforeValidator(parse_duration)]
Size = Annotated[int, BeforeValidator(parse_size), Field(gt=0)]
ChannelName = Annotated[str, AfterValidator(check_channel)]
Topic = Annotated[str, Field(pattern=_TOPIC_PATTERN)]
Commas = BeforeValidator(_listed)


class ChannelOptions(BaseModel):
    """What may be set for all channels at once, or for one under `[channels.NAME]`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    window: Annotated[Duration, Field(ge=1, le=100 * 365 * 86400)] = 7 * 86400.0
    hop: Annotated[Duration, Field(ge=0.5)] | None = None
    grace: Duration = 30.0
    idle: Duration = 10.0
    retention: Duration = 0.0
    history: Duration = 3650 * 86400.0
    history_cap: Annotated[Size, Field(le=10**9)] = 128 * 10**6
    window_cap: Size = 32 * 10**6
    backlog_cap: Size = 512 * 10**6
    max_pending_jobs: Annotated[int, Field(ge=1)] = 16
    algorithm: Algorithm = "ranked"
    min_support: Annotated[int, Field(ge=2)] = 3
    counting: Counting = "texts"
    threshold: Annotated[float, Field(gt=0, le=1)] = THRESHOLD
    ranker: FilePath | None = None
    known: Annotated[tuple[FilePath, ...], NoDecode, Commas] = ()
    review: bool = False
    ik_live: bool = False
    models: Annotated[tuple[str, ...] | None, NoDecode, Commas] = None
    text_field: str | None = None
    ts_field: str | None = None
    year: Annotated[int, Field(ge=1971, le=2199)] | None = None
    date_order: DateOrder | None = None
    id_field: str | None = None
    author_field: str | None = None
    count_field: str | None = None
    brand_field: str | None = None
    category_field: str | None = None
    webhook: Annotated[SecretStr, AfterValidator(_check_webhook)] | None = None
    webhook_format: WebhookFormat | None = None
    webhook_secret: SecretStr | None = None
    digest_every: Annotated[Duration, Field(multiple_of=86400, le=366 * 86400)] = 7 * 86400.0
    digest_at: Annotated[time, AfterValidator(lambda at: at.replace(tzinfo=None))] = time(9)
    digest_language: Language = "zh"
    watch: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_listed_words)] = ()
    max_message: Size = 10**6
    max_candidates: Annotated[int, Field(ge=1)] = 200_000
    max_changes: Annotated[int, Field(ge=1)] = 200_000
    max_file_rows: Annotated[int, Field(ge=1)] = 10_000_000
    max_items: Annotated[int, Field(ge=1)] = 5_000_000
    max_products: Annotated[int, Field(ge=1)] = 1_000_000
    max_dead_letters: Annotated[int, Field(ge=1)] = 10_000


class ChannelOverrides(ChannelOptions):
    topics: Annotated[tuple[Topic, ...], Commas] = ()
    entities_topic: Topic | None = None


class Channel(ChannelOverrides):
    """A channel's settings with every default filled in."""

    name: str
    hop: float
    history_hop: float
    """For text over an hour old, where each minute's own pane would cost much and gain nothing."""
    models: tuple[str, ...]
    entities_topic: str

    @property
    def digest_days(self) -> int:
        return round(self.digest_every / 86400)


class Settings(ChannelOptions, BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SHENGCI_", env_nested_delimiter="__", env_ignore_empty=True, validate_default=False
    )

    channel: ChannelName = "product"
    channels: dict[ChannelName, ChannelOverrides] = {}
    roles: Annotated[tuple[Role, ...], NoDecode, Commas] = ()
    once: bool = False
    zone: ZoneInfo = ZoneInfo(DEFAULT_ZONE)
    encoding: str | None = None
    threads: Annotated[int, Field(ge=1)] | None = None
    job_timeout: Annotated[Duration, Field(ge=1)] = 20.0
    job_attempts: Annotated[int, Field(ge=1)] = 5
    log_format: Literal["text", "json"] = "text"

    data_dir: Path = Path("shengci-data")
    redis: SecretStr | None = None
    redis_password: SecretStr | None = None
    key_prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9_:.-]{1,64}$")] = "shengci"

    kafka: Annotated[tuple[str, ...], NoDecode, Commas] = ()
    kafka_group: str = "shengci"
    kafka_session_timeout: Annotated[Duration, Field(ge=1)] = 30.0
    kafka_tls: bool = False
    kafka_check_hostname: bool = True
    kafka_ca_file: FilePath | None = None
    kafka_cert_file: FilePath | None = None
    kafka_key_file: FilePath | None = None
    kafka_sasl: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = None
    kafka_username: str | None = None
    kafka_password: SecretStr | None = None

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] | None = None
    token: SecretStr | None = None
    ik_key: SecretStr | None = None

    search_url: SecretStr | None = None
    search_index: str | None = None
    search_field: str = "title"
    search_username: str | None = None
    search_password: SecretStr | None = None
    search_api_key: SecretStr | None = None
    search_ca_file: FilePath | None = None
    search_cert_file: FilePath | None = None
    search_key_file: FilePath | None = None
    search_rate: Annotated[int, Field(ge=1)] = 2000

    @model_validator(mode="after")
    def _channels_are_consistent(self) -> Self:
        if self.search_url and self.for_channel(self.channel).ik_live:
            raise ValueError("ik_live and search_url both say what IK gets; unset one")
        for name in (self.channel, *self.channels):
            self.for_channel(name)
        return self

    def for_channel(self, name: str) -> Channel:
        values = {field: getattr(self, field) for field in ChannelOptions.model_fields}
        own = self.channels.get(check_channel(name), ChannelOverrides())
        values |= {field: getattr(own, field) for field in own.model_fields_set}
        for field, default in ("history_hop", 900.0), ("hop", 60.0):
            values[field] = values["hop"] or (values["window"] / 2 if self.once else min(default, values["window"]))
        if values["hop"] > values["window"]:
            raise ShengciError(f"Channel {name}: hop is longer than window; shorten the one or lengthen the other.")
        if values["models"] is None:
            values["models"] = default_models(name)
        values["entities_topic"] = own.entities_topic or f"shengci-entities-{name}"
        return Channel.model_construct(name=name, **values)

    def without_defaults(self) -> dict[str, Any]:
        """What was set for the process and for its `channel`, whose own values win."""
        layers = self, self.channels.get(self.channel, ChannelOverrides())
        return {field: getattr(layer, field) for layer in layers for field in layer.model_fields_set}


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags that are None were not given. A flag also overrides what is set for single channels."""
    given = {name: value for name, value in flags.items() if value is not None}
    config = config or (Path(path) if (path := os.environ.get("SHENGCI_CONFIG")) else None)
    stored = _read_toml(config) if config else {}

    def under_flags(values: dict[str, Any]) -> dict[str, Any]:
        if isinstance(channels := values.get("channels"), dict):
            values["channels"] = {
                name: {key: value for key, value in own.items() if key not in given} if isinstance(own, dict) else own
                for name, own in channels.items()
            }
        return values

    class Layered(Settings):
        @classmethod
        def settings_customise_sources(cls, settings_cls: Any, *_: Any, **sources: Any) -> Any:
            variables = under_flags(sources["env_settings"]())
            return sources["init_settings"], lambda: variables, _secret_files, lambda: under_flags(stored)

    try:
        return Layered(**given)
    except ValidationError as error:
        # Only the first line, and no input: the value might be a secret.
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        cause = "there is no such setting" if problem["type"] == "extra_forbidden" else problem["msg"]
        cause = cause.removeprefix("Value error, ")
        raise ShengciError(f"Bad setting {name}".strip() + f": {cause}. See docs/configuration.md.") from None
    except ValueError as error:
        raise ShengciError(f"Bad SHENGCI_* variable: {error}. See docs/configuration.md.") from None


def with_topics(settings: Settings, pairs: Sequence[str]) -> Settings:
    """Settings whose channels read the topics given as CHANNEL=TOPIC, or as TOPIC for the default channel."""
    topics = defaultdict(list)
    for pair in pairs:
        channel, _, topic = pair.rpartition("=")
        if not re.fullmatch(_TOPIC_PATTERN, topic):
            raise ShengciError(f"{pair!r} names no topic: write --topic CHANNEL=TOPIC.")
        topics[check_channel(channel or settings.channel)].append(topic)
    changed = {
        name: settings.channels.get(name, ChannelOverrides()).model_copy(update={"topics": tuple(names)})
        for name, names in topics.items()
    }
    return settings.model_copy(update={"channels": settings.channels | changed})


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ShengciError(f"{path} is not TOML in UTF-8: {error}.") from None


def _secret_files() -> dict[str, str]:
    names = ["redis", "redis_password", "kafka_password", "token", "ik_key", "webhook", "webhook_secret"]
    names += ["search_url", "search_password", "search_api_key"]
    paths = {name: os.environ.get(f"SHENGCI_{name.upper()}_FILE") for name in names}
    return {name: Path(path).read_text("utf-8-sig").strip() for name, path in paths.items() if path}
