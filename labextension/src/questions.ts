import { QuestionDialog } from './dialog';
import type { Run } from './run';

// How long a cell's own widget gets to appear, before a dialog asks instead.
const WIDGET_GRACE_MILLISECONDS = 2500;

/** Makes sure that every open question is in front of the user: in its cell, or else in a dialog. */
export class Questions {
  private dialogs = new Map<Run, QuestionDialog>();
  /** For each run, what moves its question from its cell to a dialog. */
  private summoners = new Map<Run, () => void>();

  follow(run: Run, origin: string): void {
    const client = run.link.kernel.clientId;
    let widgetMayCome = run.state?.origin === 'cell' && run.state.client === client;
    let summoned: string | undefined;
    const update = () => {
      const inCell =
        (widgetMayCome || run.state?.watchers.includes(client)) && run.state?.question?.id !== summoned;
      if (run.closed) {
        this.summoners.delete(run);
      }
      const question = inCell ? null : run.state?.question;
      if (question?.id !== this.dialogs.get(run)?.question.id) {
        this.dialogs.get(run)?.dispose();
        this.dialogs.delete(run);
        if (question) {
          const send = run.answer.bind(run, question.id);
          const dialog = new QuestionDialog(question, origin, send, () => run.stop());
          this.dialogs.set(run, dialog);
          dialog[question.id === summoned ? 'show' : 'offer']();
        }
      }
    };
    this.summoners.set(run, () => {
      summoned = run.state?.question?.id;
      update();
    });
    run.subscribe(update);
    setTimeout(() => {
      widgetMayCome = false;
      update();
    }, WIDGET_GRACE_MILLISECONDS);
  }

  /** Move the keyboard to the question that is waiting. */
  focus(): void {
    const [dialog] = this.dialogs.values();
    const cards = [...document.querySelectorAll<HTMLElement>('.cl-run .cl-card')];
    const takesFocus = (card: HTMLElement) => {
      card.focus();
      return card === document.activeElement;
    };
    if (dialog) {
      dialog.show();
    } else if (!cards.some(takesFocus)) {
      // Its cell is collapsed, or in another tab.
      this.summoners.forEach(summon => summon());
    }
  }
}
