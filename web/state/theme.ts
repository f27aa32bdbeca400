import { effect, signal } from "@preact/signals";
import { withStorage } from "./storage.ts";

const STORED_THEME = "agent-mail.theme";
const THEMES = ["system", "light", "dark"] as const;

const stored = withStorage(() => localStorage.getItem(STORED_THEME));
export const theme = signal(THEMES.find((name) => name === stored) ?? "system");

effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

export function nextTheme(): void {
  theme.value = THEMES[THEMES.indexOf(theme.value) + 1] ?? "system";
  withStorage(() => localStorage.setItem(STORED_THEME, theme.value));
}
