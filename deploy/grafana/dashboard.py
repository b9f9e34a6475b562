"""Writes the dashboard: python deploy/grafana/dashboard.py"""

import json
from pathlib import Path

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as models
from grafana_foundation_sdk.models.common import BigValueGraphMode, DataSourceRef, LegendDisplayMode

FILE = Path(__file__).with_name("dashboards") / "shengci.json"
SOURCE = DataSourceRef(type_val="prometheus", uid="prometheus")
CHANNEL = 'channel=~"$channel"'


def _legend(labels: str) -> str:
    return " ".join(f"{{{{{label}}}}}" for label in labels.split(","))


def _panel(kind: type, title: str, query: str, labels: str, unit: str):
    target = prometheus.Dataquery().expr(query).legend_format(_legend(labels)).ref_id("A")
    return kind().title(title).datasource(SOURCE).with_target(target).unit(unit).min(0)


def _graph(title: str, query: str, labels: str, unit: str) -> timeseries.Panel:
    legend = common.VizLegendOptions().show_legend(True).display_mode(LegendDisplayMode.LIST)
    return _panel(timeseries.Panel, title, query, labels, unit).legend(legend).span(8).height(7)


def level(title: str, metric: str, labels: str, unit: str = "short") -> timeseries.Panel:
    return _graph(title, f"max by ({labels}) (shengci_{metric}{{{CHANNEL}}})", labels, unit)


def level_or_zero(title: str, metric: str, labels: str, unit: str = "short") -> timeseries.Panel:
    """For a gauge that may have no series yet."""
    return _graph(title, f"max by ({labels}) (shengci_{metric}{{{CHANNEL}}}) or on () vector(0)", labels, unit)


def rate(title: str, metric: str, labels: str, only: str = CHANNEL) -> timeseries.Panel:
    return _graph(title, f"sum by ({labels}) (rate(shengci_{metric}_total{{{only}}}[$__rate_interval]))", labels, "cps")


def slowest(title: str, metric: str, labels: str, only: str = CHANNEL) -> timeseries.Panel:
    buckets = f"sum by (le,{labels}) (rate(shengci_{metric}_bucket{{{only}}}[$__rate_interval]))"
    return _graph(f"{title}, 95th percentile", f"histogram_quantile(0.95, {buckets})", labels, "s")


def should_be_zero(title: str, query: str) -> stat.Panel:
    steps = [models.Threshold(color="green"), models.Threshold(value=0.5, color="red")]
    colours = dashboard.ThresholdsConfig().mode(models.ThresholdsMode.ABSOLUTE).steps(steps)
    panel = _panel(stat.Panel, title, query, "channel", "short").decimals(0).graph_mode(BigValueGraphMode.NONE)
    return panel.thresholds(colours).span(8).height(3)


def _losses(kind: str) -> str:
    """By how much the totals in Redis grew in the range. Both roles find the same loss, so the larger counts."""
    total = f'shengci_losses{{{CHANNEL},kind="{kind}"}}'
    now, then, last_seen = (
        f"max by (channel, role) ({series})"
        for series in (total, f"{total} offset $__range", f"last_over_time({total}[7d] offset $__range)")
    )
    return f"sum(max by (channel) (clamp_min({now} - ({then} or {last_seen} or 0 * {now}), 0)))"


def _count(metric: str, labels: str) -> str:
    """For a gauge that has series only while something is wrong."""
    return f"count(max by ({labels}) (shengci_{metric}{{{CHANNEL}}} > 0)) or vector(0)"


ROWS = {
    "Is anything lost?": [
        should_be_zero("Processes not ready", "sum(1 - shengci_ready)"),
        should_be_zero("Deleted by Kafka unread", _losses("lost")),
        should_be_zero("Topics recreated", _losses("reset")),
        should_be_zero("Dead letters kept", f"sum(max by (channel) (shengci_dead_letters{{{CHANNEL}}}))"),
        should_be_zero("Parked jobs", f'sum(max by (channel) (shengci_jobs{{{CHANNEL},state="parked"}}))'),
        should_be_zero("Paused ingest workers", f"sum(shengci_ingest_paused{{{CHANNEL}}})"),
        should_be_zero("Lexicons lost by Redis", _count("lexicon_lost", "channel")),
        should_be_zero("Partitions offline", _count("partition_offline", "topic,partition")),
        should_be_zero("Sources behind the clock", _count("source_behind_seconds", "channel,source")),
        level("Dropped by limits, in all", "dropped", "channel,kind"),
        rate("Messages by outcome", "messages", "channel,outcome"),
        rate("Windows by outcome", "windows", "channel,outcome"),
        rate("Errors from Kafka and Redis", "dependency_errors", "dependency", only=""),
    ],
    "Is it keeping up?": [
        level("Consumer lag", "consumer_lag_messages", "channel,role"),
        level("Watermark delay", "watermark_delay_seconds", "channel", "s"),
        level_or_zero("Sources' times behind the clock", "source_behind_seconds", "channel,source", "s"),
        level("Jobs", "jobs", "channel,state"),
        level("Text waiting to be mined", "backlog_bytes", "channel", "decbytes"),
        slowest("Mining by stage", "mining_seconds", "stage"),
        level("Readers behind the lexicon", "reader_lag_seconds", "channel,reader", "s"),
        level_or_zero("Delivery to IK stalled", "delivery_stalled_seconds", "channel", "s"),
        slowest("Tagging a batch", "tag_seconds", "channel"),
        slowest("HTTP", "http_request_seconds", "route", only=""),
        _graph("Memory", "process_resident_memory_bytes and on (instance) shengci_ready", "instance", "decbytes"),
    ],
    "What is it finding?": [
        level("New products in the last seven days", "new_products", "channel,new"),
        level("Products known", "products", "channel"),
        rate("Changes to the lexicon", "term_changes", "channel,action"),
        level("Lexicon size", "lexicon_terms", "channel,state"),
        rate("Tagged messages by outcome", "tagged_messages", "channel,outcome"),
        rate("Entities by type", "entities", "type"),
        level_or_zero("Held-out score, before and after learning", "held_out_score", "channel,learner,stage"),
        level_or_zero("What was learned is in use", "learned_in_use", "channel,learner"),
    ],
}


def dashboard_json() -> str:
    channel = (
        dashboard.QueryVariable("channel").datasource(SOURCE).query("label_values(shengci_lexicon_terms, channel)")
    )
    channel = channel.multi(True).include_all(True).all_value(".+").refresh(models.VariableRefresh.ON_DASHBOARD_LOAD)
    board = dashboard.Dashboard("shengci").uid("shengci").refresh("30s").time("now-6h", "now").with_variable(channel)
    for title, panels in ROWS.items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel)
    return json.dumps(json.loads(JSONEncoder().encode(board.build())), sort_keys=True, separators=(",", ":")) + "\n"


if __name__ == "__main__":
    FILE.write_text(dashboard_json())
