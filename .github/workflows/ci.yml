name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    name: PostgreSQL ${{ matrix.pg }}, make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        include:
          - { pg: 14, target: regress }
          - { pg: 15, target: test PROFILE=release SKIP=backend }
          - { pg: 16, target: regress }
          - { pg: 17, target: regress }
          - { pg: 18, target: test }
    env:
      CARGO_INCREMENTAL: 0
    steps:
      - uses: actions/checkout@v4
        with:
          # The upgrade test installs an earlier commit.
          fetch-depth: 0
      - name: Add PostgreSQL's apt repository
        run: |
          sudo apt-get update
          sudo apt-get install --yes postgresql-common
          sudo /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y
      - run: make ${{ matrix.target }} PG=${{ matrix.pg }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: regress-${{ matrix.pg }}
          path: target/regress
