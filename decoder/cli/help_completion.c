#include <stdio.h>

#include "decoder/cli/arguments.h"
#include "decoder/cli/commands.h"
#include "decoder/cli/help.h"

static char *choices_of(const struct flag *flag)
{
    return g_strdelimit(g_strdup(flag->value), "|", ' ');
}

static void print_bash_cases(const struct command *command)
{
    g_autoptr(GPtrArray) flags = arguments_flags_of(command);
    g_autoptr(GString) names = g_string_new(NULL);
    for (unsigned index = 0; index < flags->len; index++) {
        const struct flag *flag = g_ptr_array_index(flags, index);
        g_string_append_printf(names, " --%s", flag->name);
        if (flag->kind == FLAG_CHOICE) {
            g_autofree char *choices = choices_of(flag);
            printf("    '%s --%s '*) words='%s' ;;\n", command->name, flag->name, choices);
        }
    }
    printf("    '%s '*' -') words='%s' ;;\n", command->name, names->str + 1);
}

void help_print_bash_completion(void)
{
    puts("_libtrace() {\n"
         "    local current=${COMP_WORDS[COMP_CWORD]} words=\n"
         "    case \"${COMP_WORDS[1]} ${COMP_WORDS[COMP_CWORD - 1]} ${current:0:1}\" in");
    for (const struct command *const *command = commands; *command; command++)
        print_bash_cases(*command);
    printf("    esac\n"
           "    ((COMP_CWORD == 1)) && words='--help --version");
    for (const struct command *const *command = commands; *command; command++)
        printf(" %s", (*command)->name);
    puts("'\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
         "}\n"
         "complete -o default -F _libtrace libtrace");
}

/* Within single quotes, and within a specification of _arguments or _describe. */
static void print_zsh_text(const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
    }
}

static void print_zsh_flag(const struct flag *flag)
{
    printf(" \\\n        '%s--%s%s[", flag->kind == FLAG_LIST ? "*" : "", flag->name,
           flag->kind == FLAG_SWITCH ? "" : "=");
    print_zsh_text(flag->help);
    putchar(']');
    if (flag->kind == FLAG_CHOICE) {
        g_autofree char *choices = choices_of(flag);
        printf(":%s:(%s)", flag->name, choices);
    } else if (flag->kind != FLAG_SWITCH) {
        printf(":%s:%s", flag->name, flag->kind == FLAG_TEXT || flag->kind == FLAG_LIST ? "_files" : " ");
    }
    putchar('\'');
}

void help_print_zsh_completion(void)
{
    puts("#compdef libtrace\n"
         "local -a libtrace_commands=(");
    for (const struct command *const *command = commands; *command; command++) {
        printf("    '%s:", (*command)->name);
        print_zsh_text((*command)->summary);
        puts("'");
    }
    puts(")\n"
         "if ((CURRENT == 2)); then\n"
         "    _describe command libtrace_commands\n"
         "    return\n"
         "fi\n"
         "shift words\n"
         "((CURRENT--))\n"
         "case $words[1] in");
    for (const struct command *const *command = commands; *command; command++) {
        printf("%s) _arguments -S", (*command)->name);
        g_autoptr(GPtrArray) flags = arguments_flags_of(*command);
        for (unsigned index = 0; index < flags->len; index++)
            print_zsh_flag(g_ptr_array_index(flags, index));
        printf(" \\\n        '%s' ;;\n",
               (*command)->operands_end_flags ? "*::command:_normal" : "*:recording:_files");
    }
    puts("esac");
}
