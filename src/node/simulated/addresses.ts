/** 10.128.0.0/9, clear of the usual range for Services. */
const FIRST_SECOND_OCTET = 128;
const SIZE = 2 ** 23;

/** Hands out pod addresses, none to two pods at once. */
export class AddressPool {
  private readonly taken = new Set<string>();
  private cursor = 0;

  take(): string {
    for (;;) {
      const n = (this.cursor = (this.cursor + 1) % SIZE);
      const address = `10.${FIRST_SECOND_OCTET + (n >> 16)}.${(n >> 8) & 255}.${n & 255}`;
      if (this.taken.has(address)) continue;
      this.taken.add(address);
      return address;
    }
  }

  hold(address: string): void {
    this.taken.add(address);
  }

  release(address: string): void {
    this.taken.delete(address);
  }
}
