# A lock whose microphone is a camera's or doorbell's stream. See docs/install.md.
FROM docker.io/library/debian:bookworm-slim AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 tzdata \
    && rm -rf /var/lib/apt/lists/*

FROM base AS build
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev python3-dev python3-venv
COPY . /source
RUN python3 -m venv /opt/edgevoice && /opt/edgevoice/bin/pip install --no-cache-dir /source

FROM base
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /var/lib/edgevoice edgevoice \
    && install -d -m 700 -o edgevoice -g edgevoice /var/lib/edgevoice
COPY --from=build /opt/edgevoice /opt/edgevoice
# The default store is $XDG_DATA_HOME/edgevoice.
ENV PATH=/opt/edgevoice/bin:/usr/bin:/bin XDG_DATA_HOME=/var/lib EDGEVOICE_MODEL_DIR=/var/lib/edgevoice/models
USER edgevoice
VOLUME /var/lib/edgevoice
HEALTHCHECK --interval=1m CMD ["edgevoice", "status"]
ENTRYPOINT ["edgevoice"]
CMD ["run"]
