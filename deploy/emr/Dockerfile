# A custom image for EMR Serverless. The release must be the one in application.json.
#   docker build --platform linux/amd64 -f deploy/emr/Dockerfile -t s2g-emr .
# AWS patches each release under the tag "latest".
# hadolint ignore=DL3007
FROM public.ecr.aws/emr-serverless/spark/emr-7.13.0:latest

USER 0
# hadolint ignore=DL3041
RUN dnf install -y python3.11 && dnf clean all

COPY pyproject.toml README.md requirements.lock /tmp/source/
COPY s2g_dist /tmp/source/s2g_dist
# EMR brings its own PySpark 3.5, so the spark extra is left out, and GraphFrames matches the jars below.
RUN sed -i '/^graphframes-py==/d' /tmp/source/requirements.lock \
    && python3.11 -m venv /opt/s2g/venv \
    && /opt/s2g/venv/bin/pip install --no-cache-dir -c /tmp/source/requirements.lock \
        "/tmp/source[ray,profile]" pandas graphframes-py==0.11.0 \
    && rm -rf /tmp/source

ADD --chmod=644 --checksum=sha256:c55c33315eab1cdfbd9017ed67a659b1c8f2b851818447ea17dd4f605f2a6c91 \
    https://repo1.maven.org/maven2/io/graphframes/graphframes-spark3_2.12/0.11.0/graphframes-spark3_2.12-0.11.0.jar \
    /usr/lib/spark/jars/
ADD --chmod=644 --checksum=sha256:169fe4778aafb1dab84697f46ef85660677192edf8ea657eacc8794566eb4955 \
    https://repo1.maven.org/maven2/io/graphframes/graphframes-graphx-spark3_2.12/0.11.0/graphframes-graphx-spark3_2.12-0.11.0.jar \
    /usr/lib/spark/jars/

COPY jobs /opt/s2g/jobs
COPY conf /opt/s2g/conf

# EMR Serverless asks for this user by name.
# hadolint ignore=DL3066
USER hadoop:hadoop
