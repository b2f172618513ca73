/* Exits with 0 and needs no C library, so that it can be built as a static or a 32-bit program anywhere. */
void _start(void) {
#ifdef __x86_64__
    __asm__("mov $60, %eax; xor %edi, %edi; syscall");
#else
    __asm__("mov $1, %eax; xor %ebx, %ebx; int $0x80");
#endif
}
