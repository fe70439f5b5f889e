# Each target is a script in scripts/. Settings reach them through the environment.

.PHONY: all install uninstall demo demo-cluster demo-split psql test quick regress lint bench torture valgrind \
	package sql setup clean help
.NOTPARALLEL:

all: ## build a release library [PG_CONFIG=...]
	@scripts/install --build-only

install: ## install it into an existing PostgreSQL [PG_CONFIG=...] [DESTDIR=...]
	@scripts/install

uninstall: ## remove it from there
	@scripts/install --remove

demo: ## run the main job on a throwaway server
	@scripts/setup build
	@scripts/demo

demo-cluster: ## the same with two ticket servers and three shard servers
	@scripts/setup build
	@scripts/demo-cluster

demo-split: ## split one live database into four
	@scripts/setup python
	@scripts/demo-split

psql: ## open a prompt on a throwaway server
	@scripts/setup build
	@scripts/psql

test: ## check format and lint, and run every test [PG=major] [SKIP='lint AREA...']
	@scripts/setup test
	@scripts/test

quick: ## run only the model's tests and the regression files [PG=major]
	@scripts/setup build
	@scripts/test-area model
	@scripts/regress

regress: ## run only the regression files [PG=major]
	@scripts/setup build
	@scripts/regress

lint: ## check only format and lint
	@scripts/setup lint
	@scripts/lint

bench: ## measure a release build beside its baselines [ONLY=area/line] [SCALE=10]
	@scripts/setup build
	@scripts/bench $(ONLY)

torture: ## run the fault campaign [SEED=n] [MINUTES=n]; docs/torture.md has more settings
	@scripts/setup torture
	@scripts/torture

valgrind: ## run the regression files under valgrind
	@scripts/setup valgrind
	@scripts/valgrind

package: ## build a .deb, a tarball and the plain SQL file in target/package [PG=major]
	@scripts/setup package
	@scripts/package

sql: ## write target/package/segseq.sql, for servers that cannot load the library
	@scripts/sql

setup: ## fetch all that the tests need [PG=major]
	@scripts/setup test

clean: ## remove this checkout's builds and private installations
	@scripts/clean

help: ## list these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 14
