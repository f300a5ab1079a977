# One image for Spark drivers, Spark executors and Ray nodes. Build it from the checkout's root:
#   docker build -f deploy/Dockerfile -t s2g .
FROM python:3.11-slim-bookworm

# Spark's scripts call ps, and KubeRay's probes call wget.
# Debian drops superseded versions, so pinned ones would stop building.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends openjdk-17-jre-headless procps tini wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 s2g

COPY pyproject.toml README.md requirements.lock /tmp/source/
COPY s2g_dist /tmp/source/s2g_dist
# The lock file pins the versions. Ray's job API needs ray[default].
# hadolint ignore=DL3013
RUN pip install --no-cache-dir -c /tmp/source/requirements.lock "/tmp/source[all]" "ray[default]" \
    && rm -rf /tmp/source \
    && ln -s /usr/local/lib/python3.11/site-packages/pyspark /opt/pyspark

ADD --chmod=644 --checksum=sha256:a78958f7ea3ac89ed1ea9dbbd1546f403d94151e969bb0de96e33697a5f49f50 \
    https://repo1.maven.org/maven2/io/graphframes/graphframes-spark4_2.13/0.12.3/graphframes-spark4_2.13-0.12.3.jar \
    /opt/pyspark/jars/
ADD --chmod=644 --checksum=sha256:385ea9934bdeedff9cd4591df66ada45ce739148f15fe947a032886997626675 \
    https://repo1.maven.org/maven2/io/graphframes/graphframes-graphx-spark4_2.13/0.12.3/graphframes-graphx-spark4_2.13-0.12.3.jar \
    /opt/pyspark/jars/

COPY jobs /opt/s2g/jobs
COPY conf /opt/s2g/conf
COPY --chmod=755 deploy/entrypoint.sh /usr/local/bin/entrypoint.sh

ENV SPARK_HOME=/opt/pyspark PYSPARK_PYTHON=/usr/local/bin/python RAY_USAGE_STATS_ENABLED=0
USER 1000
WORKDIR /home/s2g
ENTRYPOINT ["tini", "--", "entrypoint.sh"]
CMD ["s2g", "--help"]
