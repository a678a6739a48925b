/* Counts timer interrupts on a Malta board, with no operating system.

   planum cc --target=mipsel-none-elf -O2 -G8 -msoft-float -nostdlib -T malta.ld clock.c -o clock
   qemu-system-mipsel -M malta -nographic -vga none -nic none -no-reboot -kernel clock */

#define SERIAL_DATA (*(volatile char *)0xb80003f8)
#define SOFT_RESET (*(volatile int *)0xbf000500)

#define READ_CP0(name) ({ unsigned value; __asm__ volatile("mfc0 %0, " name : "=r"(value)); value; })
#define WRITE_CP0(name, value) __asm__ volatile("mtc0 %0, " name "; ehb" : : "r"(value) : "memory")
#define COUNT "$9"
#define COMPARE "$11"
#define STATUS "$12"
#define EXCEPTION_BASE "$15, 1"

enum { INTERRUPTS_ON = 1, TIMER_ON = 1 << 15, CYCLES_PER_TICK = 1000000 };

__asm__(".pushsection .start, \"ax\"\n"
        ".globl _start\n"
        "_start: la $sp, stack_end\n"
        "        la $gp, _gp\n"
        "        j main\n"
        ".popsection");

extern char _start[];
static volatile int ticks;

static void wind_timer(void) { WRITE_CP0(COMPARE, READ_CP0(COUNT) + CYCLES_PER_TICK); }

__attribute__((interrupt, keep_interrupts_masked, section(".vector"))) void tick(void) {
    ticks++;
    wind_timer();
}

static void print(const char *text) {
    while (*text)
        SERIAL_DATA = *text++;
}

int main(void) {
    WRITE_CP0(EXCEPTION_BASE, _start);
    wind_timer();
    WRITE_CP0(STATUS, INTERRUPTS_ON | TIMER_ON);
    for (int seen = 0; seen < 3; seen++) {
        while (ticks <= seen)
            continue;
        print("tick\n");
    }
    SOFT_RESET = 0x42;
    for (;;)
        continue;
}
