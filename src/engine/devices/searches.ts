import { type Answer, type Problem, Search, signatureOf } from "./problem.ts";
import { solve } from "./solve.ts";

export type Solving = Search<Answer[] | undefined>;

/** Some milliseconds: what hard problems may take of one round of decisions, and of one resumption. */
const STEPS_PER_ROUND = 30_000;
const STEPS_PER_TURN = 10_000;
/** An easy problem is solved in a few looks at each option. That much is never refused. */
const FREE_STEPS_PER_OPTION = 32;
/** What new surveys get in a round, on top of `STEPS_PER_ROUND`: enough for an ordinary selector to see every device, and so keep its place in line. */
const SURVEY_STEPS_PER_DEVICE = 24;
const RESUMPTIONS_PER_ROLL_CALL = 32;
const REMEMBERED_SEARCHES = 4096;

/** Keeps the searches that did not end at once, and shares the time between them. */
export class Searches {
  private readonly bySignature = new Map<string, Solving>();
  /** Whose turn is next comes first. */
  private readonly paused = new Set<Search<unknown>>();
  private readonly surveysBegun = new WeakSet<Search<void>>();
  private stepsLeft = STEPS_PER_ROUND;
  private surveySteps = 0;
  private resumptions = 0;

  beginRound(): void {
    this.stepsLeft = STEPS_PER_ROUND;
    this.surveySteps = 0;
  }

  /** Solves it if it is easy. Equal hard problems, as interchangeable nodes pose, get the same search. */
  start(problem: Problem): Solving {
    const search = new Search((meter) => solve(problem, meter));
    const options = problem.wants.flatMap(({ requests }) => requests.flat()).reduce((n, c) => n + c.options.length, 4);
    search.run(options * FREE_STEPS_PER_OPTION);
    if (search.outcome !== undefined) return search;
    const signature = signatureOf(problem);
    const known = this.bySignature.get(signature);
    if (known !== undefined) return known;
    if (this.bySignature.size >= REMEMBERED_SEARCHES) this.bySignature.clear();
    this.bySignature.set(signature, search);
    return search;
  }

  /** Gives a new search what is left of this round, and queues it if that is not enough. */
  pursue(search: Search<unknown>): void {
    if (search.outcome !== undefined || this.paused.has(search)) return;
    if (this.stepsLeft > 0) this.stepsLeft -= search.run(this.stepsLeft);
    if (search.outcome === undefined) this.paused.add(search);
  }

  /** As `pursue`, for a survey of devices. Returns whether it is over. */
  pursueSurvey(survey: Search<void>, devices: number): boolean {
    const stepsLeft = Math.max(STEPS_PER_ROUND + devices * SURVEY_STEPS_PER_DEVICE - this.surveySteps, 0);
    if (!this.surveysBegun.has(survey)) this.surveySteps += survey.run(stepsLeft);
    this.surveysBegun.add(survey);
    this.pursue(survey);
    return survey.outcome !== undefined;
  }

  /** Returns whether those who wait should ask again. */
  resume(): boolean {
    let hasEnded = this.paused.size === 0;
    let stepsLeft = STEPS_PER_ROUND;
    for (const search of this.paused) {
      if (stepsLeft <= 0) break;
      stepsLeft -= search.run(STEPS_PER_TURN);
      this.paused.delete(search);
      if (search.outcome === undefined) this.paused.add(search);
      else hasEnded = true;
    }
    if (++this.resumptions < Math.max(RESUMPTIONS_PER_ROLL_CALL, this.paused.size)) return hasEnded;
    // Those that are still wanted are queued again, and go on from where they were.
    this.resumptions = 0;
    this.paused.clear();
    return true;
  }
}
