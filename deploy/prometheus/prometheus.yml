global:
  scrape_interval: 15s
rule_files:
  - alerts.yml
scrape_configs:
  - job_name: shengci
    # Each name gives an address for every replica of its role.
    dns_sd_configs:
      - names: [ingest, mine, tag, serve]
        type: A
        port: 8470
