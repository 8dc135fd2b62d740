/* An XRay map as clang wrote it before version 11: each entry has absolute addresses. */
void inner(void)
{
}

void outer(void)
{
}

__asm__(".pushsection xray_instr_map, \"aw\"\n"
        ".irp function, outer, inner\n"
        ".quad \\function, \\function, 0, 0\n"
        ".endr\n"
        ".popsection");

int main(void)
{
    return 0;
}
