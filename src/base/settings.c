#include "base/settings.h"

#include <string.h>

void ws_settings_add(ws_settings *settings, const char *name, const char *value)
{
    WS_PUSH(settings, (ws_setting){name, value});
}

const char *ws_settings_next(const ws_settings *settings, const char *name, size_t *at)
{
    while (settings && *at < settings->len) {
        const ws_setting *setting = &settings->items[(*at)++];
        if (strcmp(setting->name, name) == 0)
            return setting->value;
    }
    return NULL;
}

const char *ws_settings_get(const ws_settings *settings, const char *name)
{
    const char *last = NULL;
    size_t at = 0;
    for (const char *value; (value = ws_settings_next(settings, name, &at));)
        last = value;
    return last;
}

bool ws_settings_has(const ws_settings *settings, const char *name)
{
    return ws_settings_get(settings, name) != NULL;
}

bool ws_settings_number(const ws_settings *settings, const char *name, uint64_t *value,
                        ws_error *err)
{
    const char *text = ws_settings_get(settings, name);
    if (!text || ws_str_to_size(ws_str_of(text), value))
        return true;
    return ws_fail(err, "--%s takes a whole number, such as 500 or 64M, not '%s'", name, text);
}
