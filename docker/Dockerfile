# From the repository root: docker build -f docker/Dockerfile -t fieldwork .
ARG BASE=docker.io/library/debian:12-slim

FROM $BASE AS build
RUN apt-get update -qq && apt-get install -y -qq --no-install-recommends make
WORKDIR /source
COPY . .
RUN make deb && mv build/fieldwork_*.deb /fieldwork.deb

FROM $BASE
COPY --from=build /fieldwork.deb /tmp/
# A fixed user id keeps a volume usable by the next image.
RUN useradd --uid 10001 --user-group --home-dir /var/lib/fieldwork --shell /usr/sbin/nologin fieldwork \
    && apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends /tmp/fieldwork.deb curl \
    && rm -rf /tmp/fieldwork.deb /var/lib/apt/lists/* \
    && install -d -o fieldwork -g fieldwork -m 0700 /data
USER 10001:10001
# From here, the default data folder of every fieldworkd command is the volume.
WORKDIR /
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=5s --start-period=5s \
    CMD curl -fs http://127.0.0.1:8080/healthz || curl -fsk https://127.0.0.1:8080/healthz
ENTRYPOINT ["fieldworkd"]
CMD ["serve", "--listen", "0.0.0.0:8080", "--behind-proxy"]
