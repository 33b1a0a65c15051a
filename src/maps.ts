export function getOrAdd<K, V>(map: Map<K, V>, key: K, make: () => V): V {
  if (!map.has(key)) map.set(key, make());
  return map.get(key)!;
}

export function addToList<K, V>(map: Map<K, V[]>, key: K, item: V): void {
  getOrAdd(map, key, (): V[] => []).push(item);
}

export function addToCount<K>(map: Map<K, number>, key: K, amount = 1): void {
  map.set(key, (map.get(key) ?? 0) + amount);
}
