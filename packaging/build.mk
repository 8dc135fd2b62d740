# make install PREFIX=... DESTDIR=...    make uninstall    make deb

PREFIX ?= /usr/local
INSTALL ?= install

# Each installed file as mode:source:place. The command finds the library in ../lib, so a prefix can move.
INSTALLED := 755:$(BUILD)/libtrace:bin/libtrace \
             644:$(BUILD)/libtrace.so:lib/libtrace.so \
             644:preload/include/libtrace/api.h:include/libtrace/api.h \
             644:$(BUILD)/share/libtrace.pc:lib/pkgconfig/libtrace.pc \
             644:$(BUILD)/share/help.man:share/man/man1/libtrace.1 \
             644:$(BUILD)/share/help.bash:share/bash-completion/completions/libtrace \
             644:$(BUILD)/share/help.zsh:share/zsh/site-functions/_libtrace
field = $(word $(1),$(subst :, ,$(2)))

define install_one
	$(INSTALL) -D -m $(call field,1,$(1)) $(call field,2,$(1)) "$(DESTDIR)$(PREFIX)/$(call field,3,$(1))"

endef

.PHONY: install uninstall deb
install: $(foreach entry,$(INSTALLED),$(call field,2,$(entry)))
	$(foreach entry,$(INSTALLED),$(call install_one,$(entry)))

uninstall:
	rm -f $(foreach entry,$(INSTALLED),"$(DESTDIR)$(PREFIX)/$(call field,3,$(entry))")
	if [ -d "$(DESTDIR)$(PREFIX)/include/libtrace" ]; then \
	    rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(PREFIX)/include/libtrace"; fi

DEB_DIR ?= $(BUILD)
deb: all
	rm -rf $(DEB_DIR)/deb
	$(MAKE) install PREFIX=/usr DESTDIR=$(DEB_DIR)/deb/debian/libtrace
	packaging/make-deb $(VERSION) $(DEB_DIR)/deb $(DEB_DIR)

$(BUILD)/share/help.%: $(BUILD)/libtrace
	@mkdir -p $(@D)
	$< help --format $* > $@

$(BUILD)/share/libtrace.pc: packaging/libtrace.pc.in Makefile
	@mkdir -p $(@D)
	sed 's/@VERSION@/$(VERSION)/' $< > $@
