import { PageConfig } from '@jupyterlab/coreutils';
import type { ISettingRegistry } from '@jupyterlab/settingregistry';
import { element, select, textInput } from '../cards/dom';

export type Picks = Record<'provider' | 'model' | 'approval', string | null>;

const PROVIDERS = PageConfig.getOption('codeloopProviders').split(' ').filter(Boolean);
const APPROVALS = {
  manual: 'Ask about all',
  'per-call': 'Ask on each write',
  'auto-reads-batched-writes': 'Ask once a turn',
  'auto-all': 'Write unasked',
};
const RECENT_MODELS = 8;

/** Provider, model and approval for the chat. Left empty, each follows CodeLoop's own settings. */
export class Pickers {
  readonly node: HTMLElement;
  private inputs = {
    provider: select('Provider', [['', ''], ...PROVIDERS.map(name => [name, name] as const)]),
    model: textInput('text', 'Model'),
    approval: select('Approval', [['', ''], ...Object.entries(APPROVALS)]),
  };
  private models = Object.assign(element('datalist', ''), { id: 'cl-models' });
  private configured: Picks | null = null;
  private settings: ISettingRegistry.ISettings | null = null;

  constructor(listModels: (provider: string) => Promise<string[]>) {
    this.inputs.model.addEventListener('focus', async () => {
      const listed = await listModels(this.inputs.provider.value).catch(() => []);
      const names = new Set([...listed, ...this.recentModels]);
      this.models.replaceChildren(...[...names].map(name => new Option(name)));
    });
    this.inputs.model.setAttribute('list', this.models.id);
    this.node = element('div', 'cl-pickers', ...Object.values(this.inputs), this.models);
    this.inputs.provider.addEventListener('change', () => (this.inputs.model.value = ''));
    this.node.addEventListener('change', () => void this.save());
    this.showConfigured(null);
  }

  get picks(): Picks {
    const { provider, model, approval } = this.inputs;
    return { provider: provider.value, model: model.value.trim(), approval: approval.value };
  }

  /** Keep the picks in JupyterLab's settings. */
  bind(settings: ISettingRegistry.ISettings): void {
    const read = () => {
      for (const [name, input] of Object.entries(this.inputs)) {
        // Saving the provider takes a moment, in which the user may have begun to type a model.
        if (input !== document.activeElement) {
          input.value = settings.composite[name] as string;
        }
      }
      this.showConfigured(this.configured);
    };
    this.settings = settings;
    settings.changed.connect(read);
    read();
  }

  showConfigured(configured: Picks | null): void {
    const { provider, model, approval } = this.inputs;
    this.configured = configured;
    provider.options[0].text = `Provider: ${configured?.provider ?? 'automatic'}`;
    approval.options[0].text = `As set: ${APPROVALS[configured?.approval as 'manual']?.toLowerCase() ?? 'approval'}`;
    const isSameProvider = !provider.value || provider.value === configured?.provider;
    model.placeholder = `Model: ${(isSameProvider && configured?.model) || 'default'}`;
  }

  private get recentModels(): string[] {
    return (this.settings?.composite.recentModels as string[] | undefined) ?? [];
  }

  private async save(): Promise<void> {
    const recentModels = [...new Set([this.picks.model, ...this.recentModels])]
      .filter(Boolean)
      .slice(0, RECENT_MODELS);
    await this.settings?.save(JSON.stringify({ ...this.picks, recentModels }, null, 2));
  }
}
