# The official PostgreSQL image with segseq installed.
#   docker build --build-arg PG=17 --tag segseq .
ARG PG=18
ARG DEBIAN=bookworm

FROM rust:1-slim-$DEBIAN AS rust

FROM postgres:$PG-$DEBIAN AS build
COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY --from=rust /usr/local/rustup /usr/local/rustup
ENV CARGO_HOME=/usr/local/cargo RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:$PATH
RUN apt-get update && apt-get install --yes --no-install-recommends \
    ca-certificates gcc libc6-dev libclang-dev make "postgresql-server-dev-$PG_MAJOR"
RUN rustup component add rustfmt
WORKDIR /segseq
COPY . .
RUN make install PG_CONFIG="/usr/lib/postgresql/$PG_MAJOR/bin/pg_config" DESTDIR=/staged

FROM postgres:$PG-$DEBIAN
COPY --from=build /staged/ /
