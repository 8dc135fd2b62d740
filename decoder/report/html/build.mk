# The page's libraries come from the system's packages, and are embedded with their notices.
DYGRAPHS ?= /usr/share/javascript/dygraphs
D3_HIERARCHY ?= /usr/share/nodejs/d3-hierarchy/dist
NOTICES ?= /usr/share/doc/libjs-dygraphs/copyright /usr/share/doc/node-d3-hierarchy/copyright

PAGE := decoder/report/html/page
# In the order in which they run.
PAGE_SCRIPTS := $(patsubst %,$(PAGE)/%.js,elements units address frames scopes table heap_range coverage_data \
                  source_gutters source_listing source flame_data flame timeline callers heap leaks resident calls \
                  slow_timeline slow coverage jit changes processes overview main)
PAGE_STYLES := $(patsubst %,$(PAGE)/%.css,page views charts source)

$(BUILD)/generated/page.js: $(DYGRAPHS)/dygraph.min.js $(D3_HIERARCHY)/d3-hierarchy.min.js $(PAGE_SCRIPTS)
$(BUILD)/generated/page.css: $(DYGRAPHS)/dygraph.min.css $(PAGE_STYLES)
$(BUILD)/generated/page.notices: $(NOTICES)
$(BUILD)/generated/page.%:
	@mkdir -p $(@D)
	sed -s -e '/# sourceMappingURL=/d' -e '$$G' $^ > $@

$(BUILD)/objects/decoder/report/html/assets.o: $(addprefix $(BUILD)/generated/page.,js css notices)
