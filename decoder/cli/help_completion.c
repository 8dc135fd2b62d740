#include <stdio.h>

#include "decoder/cli/arguments.h"
#include "decoder/cli/commands.h"
#include "decoder/cli/help.h"
#include "recorder/format/kinds.h"

#define KIND_WORD(id, word, ...) #word " "

/* The words of "auto|cpu|kernel", with blanks between; NULL where capitals stand for any value. */
static char *words_in(const char *usage)
{
    bool is_words = strchr(usage, '|') && !strpbrk(usage, G_CSET_A_2_Z);
    return is_words ? g_strdelimit(g_strdup(usage), "|", ' ') : NULL;
}

/* The flags of settings are text, as the library parses them, and may still have only a few values. */
static char *choices_of(const struct flag *flag)
{
    if (flag->kind == FLAG_SWITCH)
        return NULL;
    return strcmp(flag->value, "KINDS") == 0 ? g_strdup(KINDS(KIND_WORD) "all") : words_in(flag->value);
}

/* Those of a second operand, as in "DIR stop|start". */
static char *actions_of(const struct command *command)
{
    g_auto(GStrv) operands = g_strsplit(command->operands, " ", -1);
    return operands[0] && operands[1] ? words_in(operands[1]) : NULL;
}

static void print_bash_cases(const struct command *command)
{
    g_autoptr(GPtrArray) flags = arguments_flags_of(command);
    g_autoptr(GString) names = g_string_new(NULL);
    for (unsigned index = 0; index < flags->len; index++) {
        const struct flag *flag = g_ptr_array_index(flags, index);
        g_string_append_printf(names, " --%s", flag->name);
        g_autofree char *choices = choices_of(flag);
        if (choices)
            printf("    '%s --%s '*) words='%s' ;;\n", command->name, flag->name, choices);
    }
    printf("    '%s '*' -') words='%s' ;;\n", command->name, names->str + 1);
    g_autofree char *actions = actions_of(command);
    if (actions)
        printf("    '%s '*) ((COMP_CWORD == 3)) && words='%s' ;;\n", command->name, actions);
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
    g_autofree char *choices = choices_of(flag);
    if (choices) {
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
        g_autofree char *actions = actions_of(*command);
        if (actions)
            printf(" \\\n        '1:recording:_files' '2:action:(%s)'", actions);
        printf(" \\\n        '%s' ;;\n",
               (*command)->operands_end_flags ? "*::command:_normal" : "*:recording:_files");
    }
    puts("esac");
}
