#include "decoder/report/caveats.h"

#include "decoder/base/terminal.h"
#include "decoder/base/units.h"

enum { TEXT_LOSSES = 10, TEXT_NOTES = 5 };

void caveats_json(struct json *json, const struct problems *problems)
{
    json_bool(json, "complete", problems->complete);
    json_begin_array(json, "problems");
    for (unsigned index = 0; index < problems->texts->len; index++)
        json_string(json, NULL, g_ptr_array_index(problems->texts, index));
    if (problems->left_out > 0) {
        g_autofree char *rest = g_strdup_printf("and %zu more", problems->left_out);
        json_string(json, NULL, rest);
    }
    json_end_array(json);
}

static void print_line(bool is_loss, const char *label, const char *text)
{
    terminal_paragraph(is_loss ? STYLE_BAD : STYLE_DIM, "%s%s", label, text);
}

static void complain_line(bool is_loss, const char *label, const char *text)
{
    (void)is_loss;
    terminal_complain("%s%s", label, text);
}

static void show(const struct problems *problems, void (*show_line)(bool, const char *, const char *))
{
    size_t hidden = problems->left_out;
    for (unsigned index = 0; index < problems->texts->len; index++) {
        bool is_loss = index < problems->loss_count;
        if (is_loss ? index < TEXT_LOSSES : index - problems->loss_count < TEXT_NOTES)
            show_line(is_loss,
                      is_loss ? "Incomplete: " : "Note: ", g_ptr_array_index(problems->texts, index));
        else
            hidden++;
    }
    if (hidden > 0) {
        g_autofree char *rest = g_strdup_printf("%zu more note%s: see \"problems\" in a report's --json.",
                                                hidden, units_plural((double)hidden));
        show_line(false, "", rest);
    }
}

void caveats_print(const struct problems *problems)
{
    if (problems->texts->len > 0)
        terminal_newline();
    show(problems, print_line);
}

void caveats_complain(const struct problems *problems)
{
    show(problems, complain_line);
}

void caveats_print_left_out(size_t count, size_t limit, const char *noun, const char *command)
{
    if (count > limit)
        terminal_line(STYLE_DIM, "%s more %s%s; %s%s--top 0 shows all.",
                      units_count((double)(count - limit)).text, noun, units_plural((double)(count - limit)),
                      command, command[0] ? " " : "");
}
