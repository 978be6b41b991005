-- Bots' errors by day in UTC, URL and status. Probes are left out, as in the report.
WITH errors AS (
    SELECT
        day, host, url, is_probe, is_attack,
        CASE WHEN status = 1000 THEN 0 ELSE status END AS status,
        purpose IN ('scanner', 'tool') AND status < 500 AND status <> 429 AS is_tool_mistake,
        -- The named ones are the services among the bots that can be verified. They follow no links.
        verdict = 'verified' AND purpose IN ('search', 'ai-training', 'ai-search', 'seo', 'archive', 'other')
            AND bot NOT IN (
                'Google-CWS', 'Google-Site-Verification', 'Google-Read-Aloud', 'Google-Pinpoint',
                'GoogleAssociationService'
            ) AS is_verified_crawler
    FROM hits JOIN url_probes USING (url)
    WHERE is_error
)
SELECT day, host, url, status, count(*) AS hits
FROM errors
WHERE NOT is_tool_mistake AND (NOT is_probe OR (is_verified_crawler AND NOT is_attack))
GROUP BY day, host, url, status
ORDER BY day, hits DESC, host NULLS FIRST, url, status;
