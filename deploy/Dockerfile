FROM python:3.13.7-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/shengci \
    && /opt/shengci/bin/pip install --no-cache-dir --constraint /source/requirements.lock "/source[embedded,parquet]"

FROM python:3.13.7-slim-bookworm
RUN useradd --create-home --uid 10001 shengci && install --directory --owner shengci --mode 700 /data
COPY --from=build /opt/shengci /opt/shengci
ENV PATH=/opt/shengci/bin:$PATH
USER 10001
WORKDIR /home/shengci
# Compiles the kernels into the user's cache. On another kind of processor they are compiled again at the first start.
COPY samples/product.txt samples/social.txt samples/
COPY samples/corrections.jsonl ./
RUN shengci mine samples >/dev/null \
    && shengci corrections add corrections.jsonl --type courier --data-dir /tmp/scratch && rm -r /tmp/scratch \
    && shengci tag samples --model commerce --model org --model music >/dev/null \
    && python -c "import shengci; shengci.QueryRewriter(catalogue=open('samples/product.txt', encoding='utf-8')) \
        .rewrite(['连衣裙', '真丝挖掘机连衣裙', 'lianyiqun', 'lyq', 'iphnoe手机'])"
# The embedded Redis keeps its files here, unless SHENGCI_REDIS names a server.
ENV SHENGCI_DATA_DIR=/data
VOLUME /data
EXPOSE 8470
HEALTHCHECK --start-period=3m CMD ["python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8470/readyz')"]
ENTRYPOINT ["shengci"]
CMD ["run"]
