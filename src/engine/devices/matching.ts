export interface Seeker {
  readonly need: number;
  /** Without repeats. */
  readonly targets: readonly number[];
  /** How often it may take one target. */
  readonly mostEach: number;
}

/** Whether every seeker can have its need met, when each target serves only so many. Bipartite matching. */
export function canMatch(seekers: readonly Seeker[], capacityOf: (target: number) => number): boolean {
  const takers = new Map<number, Seeker[]>();
  const takersOf = (target: number): Seeker[] => {
    let list = takers.get(target);
    if (list === undefined) takers.set(target, (list = []));
    return list;
  };
  const mayTake = (seeker: Seeker, target: number): boolean =>
    takersOf(target).reduce((times, taker) => times + Number(taker === seeker), 0) < seeker.mostEach;
  const takeIfFree = (seeker: Seeker, target: number): boolean =>
    takersOf(target).length < capacityOf(target) && mayTake(seeker, target) && takersOf(target).push(seeker) > 0;

  /** Finds the seeker one more target, moving others on to make room. */
  const augment = (seeker: Seeker, asked: Set<Seeker>): boolean => {
    asked.add(seeker);
    if (seeker.targets.some((target) => takeIfFree(seeker, target))) return true;
    for (const target of seeker.targets) {
      const others = takersOf(target);
      const moved = mayTake(seeker, target) && others.find((other) => !asked.has(other) && augment(other, asked));
      if (!moved) continue;
      others[others.indexOf(moved)] = seeker;
      return true;
    }
    return false;
  };

  return seekers
    .toSorted((a, b) => a.targets.length - b.targets.length)
    .every((seeker) => {
      let lacking = seeker.need;
      for (const target of seeker.targets) while (lacking > 0 && takeIfFree(seeker, target)) lacking--;
      while (lacking > 0 && augment(seeker, new Set())) lacking--;
      return lacking === 0;
    });
}
