# MinIO publishes no more images, so this one takes conda-forge's build, which the tests run.
FROM mambaorg/micromamba:2 AS storage
RUN micromamba install --yes --name base -c conda-forge minio-server minio-client curl \
    && micromamba clean --all --yes
USER root
RUN install -d -o mambauser /srv/home /srv/storage
USER mambauser
ENV PATH=/opt/conda/bin:$PATH
ENV HOME=/srv/home \
    MINIO_UPDATE=off \
    MINIO_CALLHOME_ENABLE=off \
    MINIO_BROWSER=off
ENTRYPOINT []

# For Prefect's server and workers, and for Ray's nodes.
FROM python:3.11-slim AS evoquant
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl libgomp1 \
    && rm -rf /var/lib/apt/lists/*
COPY . /tmp/source
RUN pip install --no-cache-dir uv \
    && uv pip install --system --no-cache --compile-bytecode \
        --constraints /tmp/source/requirements.txt /tmp/source \
    && rm -rf /tmp/source
RUN useradd --uid 1000 --create-home --home-dir /srv/home evoquant
USER 1000
WORKDIR /srv/home
# Without this file, Ray's head probes the cloud metadata address.
RUN echo '{}' > ray_bootstrap_config.yaml
ENV HOME=/srv/home \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY=false \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled \
    RAY_ENABLE_AUTO_CONNECT=0 \
    RAY_ENABLE_UV_RUN_RUNTIME_ENV=0
# With gRPC's fork handlers on, Ray Client's server now and then dies as a driver connects.
ENV GRPC_ENABLE_FORK_SUPPORT=0
