/** Values that spare work while their stamp holds, as far as memory allows. */
export class Kept<T> {
  private readonly values = new Map<string, { stamp: string; value: T; bytes: number }>();

  constructor(private room: number) {}

  get isFull(): boolean {
    return this.room < 0;
  }

  get(id: string, stamp: string): T | undefined {
    const kept = this.values.get(id);
    return kept?.stamp === stamp ? kept.value : undefined;
  }

  /** The last value may be of any size, since the largest are the dearest to make again. */
  set(id: string, stamp: string, value: T, bytes: number): void {
    this.delete(id);
    if (this.isFull) return;
    this.room -= bytes;
    this.values.set(id, { stamp, value, bytes });
  }

  delete(id: string): void {
    this.room += this.values.get(id)?.bytes ?? 0;
    this.values.delete(id);
  }
}
