GLREEL = $(or $(CARGO_TARGET_DIR),target)/release/glreel

.PHONY: help build demo test test-drivers check dist bench fuzz twins advice piglit

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile

build: ## build target/release/glreel
	@scripts/packages.sh demo
	cargo build --release --locked

demo: build ## record a bundled scene, and write advice on it to glreel-demo/index.html
	$(GLREEL) demo -o glreel-demo

test: ## run the tests, on llvmpipe and Xvfb
	@scripts/packages.sh test
	cargo test --workspace --locked

# The modules of tests/cli whose results depend most on the driver.
DRIVER_TESTS = contexts:: drivers:: loops:: replay:: surfaces:: trim:: files::the_sample recorded::a_baseline recorded::on_another recorded::taking \
	worlds::worlds_with_a_uniform_block lens::parallax parallel::threads_keep timing::cpu_and_gpu timing::a_stub

test-drivers: ## run the replay and picture tests on a second Mesa, as llvmpipe and as zink
	@scripts/packages.sh test
	for driver in llvmpipe zink; do \
		scripts/with-mesa.sh $$driver cargo test --workspace --locked --test cli -- --include-ignored $(DRIVER_TESTS) || exit; \
	done

check: ## all that CI runs: formatting, lints and tests
	@scripts/packages.sh check
	cargo fmt --all --check
	cargo check --workspace --locked
	cargo clippy --workspace --all-targets --locked -- -D warnings
	shellcheck .ci/run scripts/*.sh benches/*.sh
	$(MAKE) test test-drivers

dist: build ## pack a .deb and a tarball into target/dist
	scripts/dist.sh $(GLREEL) target/dist

bench: build ## measure glreel beside apitrace and the untraced programs (about 45 minutes; PARTS=... for some)
	@scripts/packages.sh bench
	xvfb-run -a -s '-screen 0 800x600x24' benches/run.sh $(GLREEL) target/bench $(PARTS)

fuzz: build ## fuzz each parser for ten minutes, with cargo-fuzz
	scripts/fuzz.sh $(GLREEL) 600

twins: build ## compare each pass's predicted speedup with that of a scene which really makes the change, on three drivers
	scripts/twins.sh $(GLREEL)

advice: build ## check that advise finds the waste planted in each scene, and not in its twin (about 15 minutes)
	@scripts/packages.sh advice
	scripts/advice.sh $(GLREEL) target/advice

piglit: build ## record and replay Debian's piglit programs (about 15 minutes)
	@scripts/packages.sh piglit
	scripts/piglit.sh $(GLREEL) target/piglit
