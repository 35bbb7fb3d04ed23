/** Dynamic, so that Babelfish, which lacks WAITFOR, can still install the control tables. */
export const NAP_PROCEDURE = `CREATE PROCEDURE cubekeeper.nap AS EXEC(N'WAITFOR DELAY ''00:00:00.500''')`;

/** For ETL: files a request and waits. Its code comes back as a row, an output parameter and the return value. */
export const PROCESS_PROCEDURE = `
CREATE PROCEDURE cubekeeper.process
  @database_name nvarchar(4000), @object_type nvarchar(4000), @object_name nvarchar(4000),
  @process_type nvarchar(4000) = NULL, @timeout_seconds int = 3600, @id nvarchar(4000) = NULL,
  @cube_name nvarchar(4000) = NULL, @measure_group_name nvarchar(4000) = NULL,
  @from_date nvarchar(4000) = NULL, @to_date nvarchar(4000) = NULL,
  @return_code int = NULL OUTPUT, @message nvarchar(4000) = NULL OUTPUT
AS
BEGIN
  SET NOCOUNT ON;
  DECLARE @status nvarchar(200), @deadline datetime2(3) = DATEADD(second, @timeout_seconds, SYSUTCDATETIME());
  SELECT @return_code = NULL, @message = NULL, @id = COALESCE(NULLIF(@id, N''), CAST(NEWID() AS nvarchar(36)));

  IF @database_name IS NULL OR @object_type IS NULL OR @object_name IS NULL OR @timeout_seconds IS NULL
    SELECT @return_code = 2, @message = N'@database_name, @object_type, @object_name and @timeout_seconds must not be null.';
  ELSE IF LEN(@id) > 200 OR LEN(@database_name) > 200 OR LEN(@object_type) > 200 OR LEN(@object_name) > 200
    OR LEN(@process_type) > 200 OR LEN(@cube_name) > 200 OR LEN(@measure_group_name) > 200
    OR LEN(@from_date) > 200 OR LEN(@to_date) > 200
    SELECT @return_code = 2, @message = N'No parameter may be longer than 200 characters.';
  ELSE IF @timeout_seconds > 0 AND (@@TRANCOUNT > 0 OR (@@OPTIONS & 2) = 2)
    SELECT @return_code = 2, @message = N'No worker could see the request, or your rows, before you commit. '
      + N'Call this outside a transaction and with autocommit on, or pass @timeout_seconds = 0.';
  ELSE IF NOT EXISTS (SELECT 1 FROM cubekeeper.request WHERE id = @id)
  BEGIN
    BEGIN TRY
      INSERT INTO cubekeeper.request
        (id, database_name, object_type, object_name, process_type, cube_name, measure_group_name, from_date, to_date)
      VALUES
        (@id, @database_name, @object_type, @object_name, @process_type, @cube_name, @measure_group_name, @from_date, @to_date);
    END TRY
    BEGIN CATCH
      IF ERROR_NUMBER() <> 2627 THROW;
    END CATCH
  END

  WHILE @return_code IS NULL
  BEGIN
    SELECT @status = status, @return_code = return_code, @message = message FROM cubekeeper.request WHERE id = @id;
    IF @return_code IS NULL AND SYSUTCDATETIME() >= @deadline
      SELECT @return_code = 4, @message = N'Stopped waiting. The request stays filed, and '
        + CASE @status WHEN N'queued' THEN N'no pass has taken it up: check that a worker runs and is not paused.'
          ELSE N'a pass is working on it.' END;
    IF @return_code IS NULL EXEC cubekeeper.nap;
  END

  SELECT @id AS id, @return_code AS return_code, @message AS message;
  RETURN @return_code;
END`;
