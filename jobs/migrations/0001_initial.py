import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
        ('resources', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Worker',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=10)),
                ('hostname', models.CharField(max_length=255)),
                ('pid', models.IntegerField()),
                ('concurrency', models.PositiveIntegerField(default=0)),
                ('is_isolating', models.BooleanField(default=False)),
                ('started', models.DateTimeField(auto_now_add=True)),
                ('last_seen', models.DateTimeField()),
            ],
            options={
                'ordering': ['-kind', 'hostname', 'pid'],
            },
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('type', models.CharField(max_length=50)),
                ('name', models.CharField(max_length=700)),
                ('status', models.CharField(choices=[('PENDING', 'Awaiting approval'), ('QUEUED', 'Queued'), ('RUNNING', 'Running'), ('PAUSED', 'Paused'), ('TO_CANCEL', 'Cancelling'), ('SUCCESS', 'Succeeded'), ('FAILURE', 'Failed'), ('CANCELED', 'Cancelled')], db_index=True, default='QUEUED', max_length=10)),
                ('arguments', models.JSONField(default=dict)),
                ('output', models.TextField(blank=True)),
                ('errors', models.TextField(blank=True)),
                ('log_size', models.BigIntegerField(default=0)),
                ('created', models.DateTimeField(auto_now_add=True)),
                ('updated', models.DateTimeField(auto_now_add=True)),
                ('started', models.DateTimeField(null=True)),
                ('ended', models.DateTimeField(null=True)),
                ('deadline', models.DateTimeField(null=True)),
                ('on_timeout', models.CharField(blank=True, choices=[('continue', 'Continue'), ('cancel', 'Cancel')], max_length=10)),
                ('was_resumed', models.BooleanField(default=False)),
                ('needs_approver', models.BooleanField(default=False)),
                ('due_at', models.DateTimeField(null=True)),
                ('sent_at', models.DateTimeField(null=True)),
                ('claim', models.CharField(blank=True, max_length=32)),
                ('heartbeat_at', models.DateTimeField(null=True)),
                ('workers_lost', models.PositiveIntegerField(default=0)),
                ('worker_hostname', models.CharField(blank=True, max_length=255)),
                ('worker_pid', models.IntegerField(null=True)),
                ('needs_same_host', models.BooleanField(default=False)),
                ('kill_requested', models.BooleanField(default=False)),
                ('only_reads', models.BooleanField(default=False)),
                ('group', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='jobs', to='accounts.group')),
                ('owner', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='jobs', to='accounts.userprofile')),
                ('parent', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='subjobs', to='jobs.job')),
                ('resource', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='jobs', to='resources.resource')),
                ('root', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='descendants', to='jobs.job')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='LogChunk',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('end', models.BigIntegerField()),
                ('plain_end', models.BigIntegerField(default=0)),
                ('text', models.TextField()),
                ('job', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='log_chunks', to='jobs.job')),
            ],
            options={
                'ordering': ['end'],
            },
        ),
        migrations.CreateModel(
            name='Phase',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('started', models.DateTimeField()),
                ('ended', models.DateTimeField(null=True)),
                ('status', models.CharField(choices=[('PENDING', 'Awaiting approval'), ('QUEUED', 'Queued'), ('RUNNING', 'Running'), ('PAUSED', 'Paused'), ('TO_CANCEL', 'Cancelling'), ('SUCCESS', 'Succeeded'), ('FAILURE', 'Failed'), ('CANCELED', 'Cancelled')], default='RUNNING', max_length=10)),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='phases', to='jobs.job')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['group', 'type', 'status'], name='jobs_of_groups'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['parent', 'type', 'group'], name='jobs_at_the_top'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(fields=['status', 'parent', 'type', 'group'], name='jobs_with_a_status'),
        ),
        migrations.AddConstraint(
            model_name='job',
            constraint=models.UniqueConstraint(condition=models.Q(('ended', None), ('only_reads', False), ('parent', None)), fields=('resource',), name='one_job_at_a_time_on_a_resource'),
        ),
        migrations.AddConstraint(
            model_name='logchunk',
            constraint=models.UniqueConstraint(fields=('job', 'end'), name='one_chunk_at_each_offset'),
        ),
    ]
