-- Bots' requests with the verdicts that a report gives them.

CREATE OR REPLACE TEMPORARY VIEW named_hits AS
SELECT
    stored_hits.*,
    CAST(time AS DATE) AS day,
    -- A CDN's 1000 says that its origin had failed.
    status BETWEEN 400 AND 599 OR status = 1000 AS is_error,
    nullif(operator, '') AS operator,
    verification IS NOT NULL AS has_method,
    purpose = 'tool' OR coalesce(operator, '') = 'open source' AS is_run_by_anyone
FROM stored_hits LEFT JOIN catalogue ON name = bot;

-- An impostor is one under all its names of a day, which may be in different stores. It is spoofed as one crawler, or
-- probes while it poses as those of several operators.
CREATE OR REPLACE TEMPORARY VIEW impostors AS
SELECT address, day
FROM (
    SELECT
        *,
        verdict <> 'verified' AND NOT is_run_by_anyone AND purpose NOT IN ('scanner', 'monitor') AS is_posing
    FROM named_hits LEFT JOIN (SELECT url, is_probe FROM url_probes) USING (url)
)
GROUP BY address, day
HAVING count(hidden) = 0 AND (
    bool_or(verdict = 'spoofed')
    OR (
        bool_or(is_posing AND is_probe AND (is_error OR url LIKE '%/.%'))
        AND min(operator) FILTER (WHERE is_posing) <> max(operator) FILTER (WHERE is_posing)
        AND bool_or(verdict <> 'verified' AND has_method)
    )
);

CREATE OR REPLACE TEMPORARY VIEW claimed_hits AS
SELECT
    time, day, host, url, page, status, is_error, bytes, bot, purpose, operator, hidden, part, part_row,
    -- An operator's own address is spared under that operator's names.
    CASE
        WHEN is_impostor AND verdict <> 'verified' AND NOT is_run_by_anyone
            AND NOT contains(reason, 'the address is ' || coalesce(operator, '') || chr(39) || 's own')
        THEN 'spoofed'
        ELSE verdict
    END AS verdict
FROM named_hits LEFT JOIN (SELECT *, true AS is_impostor FROM impostors) USING (address, day);

-- Impostors count only in the bots table.
CREATE OR REPLACE TEMPORARY VIEW hits AS
SELECT * FROM claimed_hits WHERE verdict <> 'spoofed';
