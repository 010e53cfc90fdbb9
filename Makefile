# make run      install what is missing, build, and serve (ARGS='--listen …' passes options)
# make test     the same set-up, then the tests (ONLY=pinn picks some; SANITIZE=address or thread)
# make lint     formatters, linters and type checkers
# make bench    speed and memory, beside the peers (ONLY=… picks some)
# make fuzz     each parser under libFuzzer and the sanitizers (ONLY=table picks one; FUZZ_SECONDS=40)
# make soak     mixed load for SOAK_MINUTES=20; memory, open files and the write-ahead log must stay flat
# make install  the daemon, its manual and a systemd unit (PREFIX=/usr/local, DESTDIR); also uninstall, dist and deb
# make test-browser, test-firefox, test-nginx: the dashboard in Chromium, in Firefox, and behind nginx
# make test-slurm, test-arm, test-install: on a real Slurm, on aarch64 under qemu, and on a bare Debian (as root)

SANITIZE ?=
BUILD ?= build$(if $(SANITIZE),/$(SANITIZE))
PYTHON ?= /usr/bin/python3
PYTHON_TOOLS ?= $(if $(and $(shell command -v ruff),$(shell command -v mypy)),,build/python-tools)
GECKODRIVER ?= build/gecko/bin/geckodriver
DYGRAPHS ?= /usr/share/javascript/dygraphs
MAKEFLAGS += --no-print-directory $(if $(filter 0,$(MAKELEVEL)),-j$(shell nproc))

TOO_OLD := $(if $(filter clean uninstall dist,$(MAKECMDGOALS)),,$(shell .ci/check-versions '$(CC)'))
$(if $(TOO_OLD),$(error $(TOO_OLD) Debian 12 and Ubuntu 24.04 are new enough; elsewhere, use docker/Dockerfile))

BUILD_PACKAGES = gcc g++ libc6-dev pkg-config libmicrohttpd-dev libjansson-dev libsqlite3-dev libsodium-dev libcsv-dev \
	libicu-dev libarchive-dev libxml2-dev zlib1g-dev liblapacke-dev libopenblas-serial-dev libjs-dygraphs curl
TEST_PACKAGES = libcmocka-dev libcurl4-openssl-dev jq openssl python3-pytest python3-jsonschema python3-httpx python3-numpy \
	python3-pandas python3-openpyxl python3-tqdm python3-pip python3-setuptools python3-wheel git
BROWSER_PACKAGES = chromium chromium-driver python3-selenium fonts-dejavu-core
LINT_PACKAGES = clang-format clang-tidy python3-typeshed $(if $(shell command -v npm),,npm)

# Declarations name their first fields by position and leave the rest zero, hence the one warning left out.
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers $(WERROR)
LIBRARIES = libmicrohttpd jansson sqlite3 libsodium libarchive zlib libxml-2.0 icu-uc icu-i18n lapacke openblas
CFLAGS ?= -O2 -g
SANITIZE_address = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZE_thread = -fsanitize=thread
LANGUAGE = -std=c11 -D_GNU_SOURCE -I. -isystem /usr/include/libxml2 $(WARNINGS)
COMPILE = $(CC) $(LANGUAGE) -fno-math-errno -pthread $(CPPFLAGS) $(CFLAGS) $(SANITIZE_$(SANITIZE)) -MMD -MP
# Debian prefers a threaded OpenBLAS at run time when one is installed, and that would take cores no job was given.
SERIAL_BLAS = -Wl,--disable-new-dtags,-rpath,/usr/lib/$(shell $(CC) -print-multiarch)/openblas-serial
LINK = $(CC) -pthread $(CFLAGS) $(LDFLAGS) $(SANITIZE_$(SANITIZE)) -Wl,--as-needed $(SERIAL_BLAS)
LDLIBS = $(shell pkg-config --libs $(LIBRARIES)) -lcsv -l:libstdc++.so.6 -lm

# A *.simd.c file is compiled once for each instruction set, with ISA defined as its name.
ISAS = baseline $(if $(findstring x86_64,$(shell $(CC) -dumpmachine 2>/dev/null)),avx2 avx512)
ISA_FLAGS_avx2 = -mavx2 -mfma
ISA_FLAGS_avx512 = -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma -mprefer-vector-width=512

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/%.o,$(filter-out %.simd.c,$(1))) \
	$(foreach isa,$(ISAS),$(patsubst %.simd.c,$(BUILD)/%.$(isa).o,$(filter %.simd.c,$(1))))
programs = $(patsubst %.c,$(BUILD)/%,$(filter %_$(2).c,$(call sources,$(1))))
picked = $(if $(ONLY),$(foreach name,$(1),$(if $(strip $(foreach part,$(ONLY),$(findstring $(part),$(name)))),$(name))),$(1))

EMBEDDED = $(sort $(wildcard api/presets/*.json schema/*.sql) \
	$(shell find clients/dashboard -type f \( -name '*.html' -o -name '*.css' -o -name '*.js' -o -name '*.svg' \) 2>/dev/null) \
	$(foreach file,dygraph.min.js dygraph.css,clients/dashboard/lib/$(file)=$(DYGRAPHS)/$(file)))
ARCHIVES = $(BUILD)/libserver.a $(BUILD)/libapi.a $(BUILD)/libfieldwork.a
PYTHON_TESTS = $(if $(SANITIZE),,clients/python/tests tests/manual tests/releases tests/trust)
TESTS = $(call picked,$(PYTHON_TESTS) $(call programs,tests/api tests/unit,test))
BENCHES = $(call picked,$(call programs,tests/bench,bench) $(sort $(wildcard tests/bench/*_bench.py)))
export FIELDWORKD = $(BUILD)/fieldworkd
export PYTHON
export PYTHONPATH = $(CURDIR):$(CURDIR)/clients/python/src

.PHONY: all run test test-browser test-firefox test-nginx test-slurm test-arm test-install soak run-tests bench run-benches
.PHONY: lint lint-c lint-python lint-js format clean FORCE
.SECONDARY:

all: $(FIELDWORKD) $(ARCHIVES)

run:
	@.ci/install-packages $(BUILD_PACKAGES)
	@$(MAKE) all
	exec $(FIELDWORKD) serve $(ARGS)

test:
	@.ci/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@$(MAKE) run-tests

bench:
	@.ci/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(BROWSER_PACKAGES) wrk
	@$(MAKE) run-benches

test-browser:
	@.ci/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(BROWSER_PACKAGES)
	@$(MAKE) run-tests TESTS=tests/browser

test-firefox: $(GECKODRIVER)
	@.ci/install-packages firefox-esr
	@FIELDWORK_BROWSER=firefox GECKODRIVER=$(abspath $(GECKODRIVER)) $(MAKE) test-browser

# Debian 12 has no geckodriver.
build/gecko/bin/geckodriver:
	micromamba create -y -q -p $(abspath build/gecko) -c conda-forge geckodriver

test-nginx:
	@.ci/install-packages nginx-light
	@FIELDWORK_PROXY=nginx $(MAKE) test-browser

test-slurm:
	@.ci/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	@tests/slurm/install.sh
	@$(MAKE) run-tests TESTS=tests/slurm

test-arm:
	@.ci/install-packages pkg-config g++-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user mmdebstrap libjs-dygraphs
	+@tests/arm.sh build/arm $(filter lib%-dev,$(BUILD_PACKAGES) $(TEST_PACKAGES))

test-install:
	@.ci/install-packages debootstrap buildah git curl jq iproute2
	@unshare --mount --pid --fork --kill-child --mount-proc tests/install/check.sh build/install $(ONLY)

soak: $(FIELDWORKD)
	@$(PYTHON) tests/bench/soak.py $(SOAK_MINUTES)

run-tests: $(FIELDWORKD) $(TESTS)
	@tests/run.sh $(TESTS)

run-benches: $(FIELDWORKD) $(BENCHES)
	@status=0; for bench in $(BENCHES); do echo "== $$bench"; \
		case $$bench in *.py) $(PYTHON) $$bench;; *) $$bench;; esac || status=1; done; exit $$status

PREFIX ?= /usr/local
VERSION = $(shell cut -s -d'"' -f2 server/base/version.h)
INSTALLED = $(DESTDIR)$(PREFIX)
INSTALLED_DOCS = $(INSTALLED)/share/doc/fieldwork
.PHONY: install uninstall dist deb

install:
	@.ci/install-packages $(BUILD_PACKAGES)
	@$(MAKE) $(BUILD)/fieldworkd.1 $(BUILD)/fieldwork.service
	install -D -t '$(INSTALLED)/bin' $(FIELDWORKD)
	install -D -m 644 -t '$(INSTALLED)/share/man/man1' $(BUILD)/fieldworkd.1
	install -D -m 644 -t '$(INSTALLED)/lib/systemd/system' $(BUILD)/fieldwork.service
	@find README.md docs clients/examples -type f ! -name '*.1' -exec install -D -m 644 {} '$(INSTALLED_DOCS)/{}' \;

uninstall:
	rm -rf '$(INSTALLED)/bin/fieldworkd' '$(INSTALLED)/share/man/man1/fieldworkd.1' \
		'$(INSTALLED)/lib/systemd/system/fieldwork.service' '$(INSTALLED_DOCS)'

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=fieldwork-$(VERSION)/ --output=$(BUILD)/fieldwork-$(VERSION).tar.gz HEAD

deb:
	@.ci/install-packages $(BUILD_PACKAGES) dpkg-dev
	@rm -rf $(BUILD)/deb
	@$(MAKE) install PREFIX=/usr DESTDIR=$(BUILD)/deb
	@docker/debian/build.sh $(BUILD)/deb $(VERSION) $(BUILD)

$(BUILD)/fieldworkd.1: docs/fieldworkd.1 $(FIELDWORKD) FORCE
	@$(FIELDWORKD) --help | sed -nE 's/-/\\-/g; s/^  (\\-\S+) +/.TP\n.B \1\n/p' | \
		sed -e 's|@VERSION@|$(VERSION)|; s|@PREFIX@|$(PREFIX)|' -e '/^.SH FLAGS/r /dev/stdin' $< >$@

$(BUILD)/fieldwork.service: docker/fieldwork.service FORCE
	@mkdir -p $(@D)
	@sed 's|/usr/bin/|$(PREFIX)/bin/|' $< >$@

SANITIZE_fuzzer = $(SANITIZE_address) -fsanitize=fuzzer-no-link
FUZZ_SECONDS ?= 40
FUZZERS = $(call picked,$(call programs,tests/fuzz,fuzz))
.PHONY: fuzz run-fuzzers

fuzz:
	@.ci/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) clang libclang-rt-dev
	@$(MAKE) run-fuzzers CC=clang SANITIZE=fuzzer

# An input that fails is saved beside its program, which replays it when given the file.
run-fuzzers: $(FUZZERS)
	@for fuzzer in $^; do echo "== $$fuzzer"; mkdir -p $$fuzzer.corpus; \
		$$fuzzer -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -timeout=5 -verbosity=0 -print_final_stats=1 \
		-artifact_prefix=$$fuzzer- $$fuzzer.corpus tests/fuzz/seeds/$$(basename $$fuzzer _fuzz) || exit 1; done

$(call programs,tests/fuzz,fuzz): %: %.o $(BUILD)/libtests.a $(ARCHIVES)
	@$(LINK) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

C_FILES = $(call picked,$(shell find core api server tests -name '*.[ch]' -o -name '*.cpp'))

lint:
	@.ci/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES) $(LINT_PACKAGES)
	@$(MAKE) lint-c $(if $(ONLY),,lint-python lint-js)

TOOLS_BIN = $(if $(PYTHON_TOOLS),$(PYTHON_TOOLS)/bin/)

lint-python: $(if $(PYTHON_TOOLS),$(TOOLS_BIN)mypy)
	@$(TOOLS_BIN)ruff check --quiet .
	@$(TOOLS_BIN)ruff format --quiet --diff .
	@$(TOOLS_BIN)mypy --strict --cache-dir build/mypy $(if $(PYTHON_TOOLS),,--python-executable $(PYTHON)) clients/python/src

lint-js: .ci/lint/node_modules
	@$</.bin/eslint --config .ci/lint/eslint.config.js clients/dashboard
	@$</.bin/prettier --print-width 120 --log-level warn --check 'clients/dashboard/**/*.{js,css}'
	@$</.bin/tsc --project .ci/lint

# Unless both are installed, since Debian 12 has no ruff.
$(PYTHON_TOOLS)/bin/mypy:
	micromamba create -y -q -p $(abspath $(PYTHON_TOOLS)) -c conda-forge python=3.12 ruff mypy numpy httpx types-tqdm

.ci/lint/node_modules: .ci/lint/package-lock.json
	npm ci --silent --no-audit --no-fund --prefix .ci/lint && touch $@

lint-c: $(patsubst %,tidy/%,$(filter %.c,$(C_FILES)))
	@clang-format --dry-run -Werror $(C_FILES)

tidy/%: FORCE
	@clang-tidy --quiet $* -- $(LANGUAGE) -DISA=baseline -fno-caret-diagnostics

format:
	@clang-format -i $(C_FILES)

clean:
	rm -rf build

$(BUILD)/fieldworkd: $(BUILD)/server/main.o $(ARCHIVES)
	@echo "LINK $@"
	@$(LINK) -o $@ $^ $(LDLIBS)

$(BUILD)/libfieldwork.a: $(call objects,$(call sources,core))
$(BUILD)/libapi.a: $(call objects,$(call sources,api)) $(BUILD)/api/spec/digits.o $(BUILD)/embedded.o
$(BUILD)/libserver.a: $(call objects,$(filter-out server/main.c,$(call sources,server)))
$(BUILD)/libtests.a: $(call objects,$(call sources,tests/support))
$(BUILD)/%.a:
	@rm -f $@
	@$(AR) rcs $@ $^

$(call programs,tests,test) $(call programs,tests,bench): %: %.o $(BUILD)/libtests.a $(ARCHIVES)
	@$(LINK) -o $@ $^ $(LDLIBS) -lcmocka -lcurl

$(BUILD)/tests/api/failed_write_test: | $(BUILD)/tests/api/failing_disk.so
$(BUILD)/%.so: %.c %.h
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) $(CFLAGS) -shared -fPIC -o $@ $<

$(BUILD)/%.o: %.c
	@mkdir -p $(@D) && echo "CC $<"
	@$(COMPILE) -c -o $@ $<

$(BUILD)/%.o: %.cpp
	@mkdir -p $(@D) && echo "CC $<"
	@$(CC) -std=c++17 -fno-exceptions -I. -Wall -Wextra $(WERROR) $(CPPFLAGS) $(CFLAGS) $(SANITIZE_$(SANITIZE)) -MMD -MP -c -o $@ $<

# With every check, the unrolled kernels take six times as long to compile. Bounds are still checked.
LIGHTER_SANITIZING = -g1 -fno-sanitize=pointer-overflow,null,object-size,alignment -fno-sanitize-address-use-after-scope

define simd_rule
$(BUILD)/%.$(1).o: %.simd.c
	@mkdir -p $$(@D) && echo "CC $$< ($(1))"
	@$$(COMPILE) -O3 -ffp-contract=fast -fno-trapping-math -DISA=$(1) $(ISA_FLAGS_$(1)) \
		$(if $(filter address fuzzer,$(SANITIZE)),$(LIGHTER_SANITIZING)) -c -o $$@ $$<
endef
$(foreach isa,$(ISAS),$(eval $(call simd_rule,$(isa))))

# Rewritten only when the files change. The checksum makes a compiler cache notice their contents.
$(BUILD)/embedded.c: FORCE
	@mkdir -p $(@D)
	@{ api/embed.sh $(EMBEDDED); \
		echo "const char EMBEDDED_CHECKSUM[] = \"$$(cat $(foreach entry,$(EMBEDDED),$(lastword $(subst =, ,$(entry)))) | cksum)\";"; } >$@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@

$(BUILD)/embedded.o: $(BUILD)/embedded.c
	@$(COMPILE) -c -o $@ $<

-include $(shell find $(addprefix $(BUILD)/,core api server tests) -name '*.d' 2>/dev/null)
