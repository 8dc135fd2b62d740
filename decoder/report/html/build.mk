# The page's libraries come from the system's packages, and are embedded with their notices.
DYGRAPHS ?= /usr/share/javascript/dygraphs
D3_HIERARCHY ?= /usr/share/nodejs/d3-hierarchy/dist
NOTICES ?= /usr/share/doc/libjs-dygraphs/copyright /usr/share/doc/node-d3-hierarchy/copyright

PAGE := decoder/report/html/page
PAGE_SCRIPTS := $(addprefix $(PAGE)/,elements.js units.js source.js table.js flame.js timeline.js resident.js \
                  overview.js heap.js leaks.js code.js main.js)

$(BUILD)/generated/page.js: $(DYGRAPHS)/dygraph.min.js $(D3_HIERARCHY)/d3-hierarchy.min.js $(PAGE_SCRIPTS)
$(BUILD)/generated/page.css: $(DYGRAPHS)/dygraph.min.css $(PAGE)/page.css
$(BUILD)/generated/page.notices: $(NOTICES)
$(BUILD)/generated/page.%:
	@mkdir -p $(@D)
	sed -s -e '/# sourceMappingURL=/d' -e '$$G' $^ > $@

$(BUILD)/objects/decoder/report/html/assets.o: $(addprefix $(BUILD)/generated/page.,js css notices)
