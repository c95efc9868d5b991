import common.fields
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import terraform_ops.input_settings
import terraform_ops.models.sources
import variable_maps.checks
from decimal import Decimal
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('accounts', '0001_initial'),
        ('catalog', '0001_initial'),
        ('infrastructure', '0001_initial'),
        ('jobs', '0001_initial'),
        ('orders', '0001_initial'),
        ('resources', '0001_initial'),
        ('variable_maps', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='ConnectionInfo',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('protocol', models.CharField(choices=[('https', 'https'), ('http', 'http')], default='https', max_length=5)),
                ('host', models.CharField(help_text='For example, github.com. The token is sent only to this protocol, host and port.', max_length=255, validators=[django.core.validators.RegexValidator('^([\\w.-]+|\\[[\\da-fA-F:]+\\])\\Z', 'Give only the host, as in github.com.')])),
                ('port', models.PositiveIntegerField(blank=True, help_text="Empty means the protocol's usual port.", null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(65535)])),
                ('username', models.CharField(blank=True, max_length=255)),
                ('token', common.fields.EncryptedTextField(blank=True, default='')),
            ],
            options={
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='PreparedSource',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('subdirectory', models.CharField(blank=True, max_length=500)),
                ('engine', models.CharField(max_length=200)),
                ('engine_version', models.CharField(max_length=50)),
                ('tree', common.fields.EncryptedBytesField()),
                ('packages', models.JSONField(default=list)),
                ('declarations', models.JSONField(default=dict)),
                ('created', models.DateTimeField(auto_now_add=True)),
            ],
            options={
                'base_manager_name': 'objects',
            },
        ),
        migrations.CreateModel(
            name='Snapshot',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=64, unique=True)),
                ('archive', common.fields.EncryptedBytesField()),
                ('created', models.DateTimeField(auto_now_add=True)),
            ],
            options={
                'base_manager_name': 'objects',
            },
        ),
        migrations.CreateModel(
            name='UploadedZip',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=255)),
                ('sha256', models.CharField(db_index=True, max_length=64)),
                ('data', common.fields.EncryptedBytesField()),
                ('created', models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                'base_manager_name': 'objects',
            },
        ),
        migrations.CreateModel(
            name='Deployment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('name', models.CharField(max_length=500)),
                ('commit', models.CharField(blank=True, max_length=64)),
                ('revision', models.CharField(blank=True, max_length=64)),
                ('engine', models.CharField(max_length=200)),
                ('is_engine_settled', models.BooleanField(default=False)),
                ('variable_map', common.fields.EncryptedJSONField(default=dict)),
                ('context', common.fields.EncryptedJSONField(default=dict)),
                ('upstream', models.JSONField(default=dict)),
                ('inputs', models.JSONField(default=list)),
                ('variable_values', common.fields.EncryptedJSONField(default=dict)),
                ('secret_names', models.JSONField(default=list)),
                ('inherited_names', models.JSONField(default=list)),
                ('confirm_plan', models.BooleanField(default=False)),
                ('needs_approver', models.BooleanField(default=False)),
                ('timeout', models.DurationField()),
                ('on_timeout', models.CharField(choices=[('continue', 'Continue'), ('cancel', 'Cancel')], max_length=10)),
                ('known_secrets', common.fields.EncryptedJSONField(default=list)),
                ('sensitive_marks', models.JSONField(default=dict)),
                ('was_applied', models.BooleanField(default=False)),
                ('possible_orphans', models.JSONField(default=list)),
                ('environment', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='deployments', to='infrastructure.environment')),
                ('group', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='deployments', to='accounts.group')),
                ('order_item', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='deployment', to='orders.orderitem')),
                ('parent', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='deployments', to='resources.resource')),
                ('resource', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='deployment', to='resources.resource')),
                ('resource_handler', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='deployments', to='infrastructure.resourcehandler')),
                ('prepared', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='deployments', to='terraform_ops.preparedsource')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='InventoryItem',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('address', models.TextField()),
                ('type', models.TextField()),
                ('provider', models.TextField()),
                ('identifier', models.TextField(blank=True)),
                ('is_tainted', models.BooleanField(default=False)),
                ('resource', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='inventory', to='resources.resource')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='ItemVariableMap',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('variable_map', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='links', to='variable_maps.variablemap')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Onboarding',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('missing', models.JSONField(default=list)),
                ('deployment', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='onboarding', to='terraform_ops.deployment')),
                ('job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.job')),
            ],
        ),
        migrations.CreateModel(
            name='Provider',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('address', models.CharField(max_length=255)),
                ('version', models.CharField(max_length=70)),
                ('status', models.CharField(choices=[('UNCHECKED', 'Not checked'), ('PENDING', 'Checking'), ('READY', 'Works'), ('FAILED', 'Does not start')], default='UNCHECKED', max_length=10)),
                ('error', models.TextField(blank=True)),
                ('protocol', models.PositiveSmallIntegerField(null=True)),
                ('check_job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.job')),
            ],
            options={
                'ordering': ['address', 'version'],
            },
        ),
        migrations.CreateModel(
            name='OptionSource',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('settings', models.JSONField(blank=True, default=dict)),
                ('data_source', models.CharField(help_text='For example, aws_subnets.', max_length=200)),
                ('arguments', models.JSONField(blank=True, default=dict)),
                ('attribute', models.CharField(help_text='The one that holds the options, such as ids. For a list of objects, write zones.name.', max_length=200, validators=[django.core.validators.RegexValidator('^[\\w-]+(\\.[\\w-]+)*\\Z', 'Give a name such as ids, or zones.name.')])),
                ('cache_minutes', models.FloatField(default=10, help_text='Older options are shown while new ones load.', validators=[django.core.validators.MinValueValidator(0.1)])),
                ('parameter', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='option_source', to='infrastructure.parameter')),
                ('variable_map', models.ForeignKey(blank=True, help_text='Gives the provider its credentials, as environment variables. TF_VAR_ keys are left out.', null=True, on_delete=django.db.models.deletion.PROTECT, related_name='option_sources', to='variable_maps.variablemap')),
                ('provider', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='option_sources', to='terraform_ops.provider')),
            ],
            options={
                'ordering': ['parameter__name'],
            },
        ),
        migrations.CreateModel(
            name='ProviderType',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('settings', 'Settings'), ('resource', 'Resource'), ('data', 'Data source')], max_length=10)),
                ('name', models.TextField()),
                ('description', models.TextField(blank=True)),
                ('attributes', models.JSONField(default=list)),
                ('provider', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='types', to='terraform_ops.provider')),
            ],
            options={
                'ordering': ['name', '-kind'],
            },
        ),
        migrations.CreateModel(
            name='Repository',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('global_id', models.CharField(editable=False, max_length=20, unique=True, verbose_name='ID')),
                ('name', models.CharField(max_length=200, unique=True)),
                ('url', models.CharField(max_length=2000, validators=[terraform_ops.models.sources.validate_source_url], verbose_name='URL')),
                ('connection', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='repositories', to='terraform_ops.connectioninfo', verbose_name='Connection Info')),
            ],
            options={
                'verbose_name_plural': 'repositories',
                'ordering': ['name'],
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('deploy', 'Deploy'), ('change', 'Change'), ('destroy', 'Destroy'), ('preview', 'Preview'), ('drift', 'Drift')], default='deploy', max_length=10)),
                ('is_active', models.BooleanField(default=True)),
                ('stage', models.CharField(choices=[('new', 'New'), ('planned', 'Planned'), ('applying', 'Applying'), ('applied', 'Applied')], default='new', max_length=10)),
                ('hostname', models.CharField(blank=True, max_length=255)),
                ('output_offset', models.BigIntegerField(default=0)),
                ('pins', common.fields.EncryptedJSONField(default=dict)),
                ('planned_from', models.BigIntegerField(null=True)),
                ('plan', common.fields.EncryptedJSONField(null=True)),
                ('variables', common.fields.EncryptedJSONField(null=True)),
                ('stored_workspace', common.fields.EncryptedBytesField(null=True)),
                ('result', models.CharField(blank=True, max_length=10)),
                ('summary', models.TextField(blank=True)),
                ('errors', models.TextField(blank=True)),
                ('deployment', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='runs', to='terraform_ops.deployment')),
                ('job', models.OneToOneField(on_delete=django.db.models.deletion.PROTECT, related_name='run', to='jobs.job')),
            ],
            options={
                'ordering': ['-id'],
                'base_manager_name': 'objects',
            },
        ),
        migrations.CreateModel(
            name='JournalEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('address', models.TextField()),
                ('action', models.CharField(max_length=20)),
                ('stage', models.CharField(max_length=10)),
                ('identifier', models.TextField(blank=True)),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='journal', to='terraform_ops.run')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.AddField(
            model_name='preparedsource',
            name='snapshot',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='prepared', to='terraform_ops.snapshot'),
        ),
        migrations.CreateModel(
            name='StateVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('lineage', models.CharField(db_index=True, max_length=100)),
                ('serial', models.BigIntegerField()),
                ('data', common.fields.EncryptedBytesField()),
                ('is_provisional', models.BooleanField(default=False)),
                ('is_set_aside', models.BooleanField(default=False)),
                ('reason', models.TextField(blank=True)),
                ('created', models.DateTimeField(auto_now_add=True)),
                ('author', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='accounts.userprofile')),
                ('deployment', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='state_versions', to='terraform_ops.deployment')),
                ('run', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='state_versions', to='terraform_ops.run')),
            ],
            options={
                'ordering': ['-id'],
                'base_manager_name': 'objects',
            },
        ),
        migrations.CreateModel(
            name='Output',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=500)),
                ('values', common.fields.EncryptedJSONField(default=dict)),
                ('masked_names', models.JSONField(default=list)),
                ('masked_state', common.fields.EncryptedTextField()),
                ('updated', models.DateTimeField(auto_now=True)),
                ('resource', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='output', to='resources.resource')),
                ('state_version', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='terraform_ops.stateversion')),
            ],
            options={
                'base_manager_name': 'objects',
            },
        ),
        migrations.CreateModel(
            name='TerraformOperationBlueprintItem',
            fields=[
                ('genericjobserviceitem_ptr', models.OneToOneField(auto_created=True, on_delete=django.db.models.deletion.CASCADE, parent_link=True, primary_key=True, serialize=False, to='catalog.genericjobserviceitem')),
                ('source_kind', models.CharField(choices=[('repository', 'Source code repository'), ('zip', 'Upload a zip file'), ('zip_url', 'Fetch a zip file from a URL'), ('git_url', 'Fetch a git repository from a URL'), ('directory', 'A directory on the server')], max_length=20)),
                ('url', models.CharField(blank=True, max_length=2000, verbose_name='URL')),
                ('ref', models.CharField(blank=True, max_length=255)),
                ('directory', models.CharField(blank=True, max_length=2000)),
                ('subdirectory', models.CharField(blank=True, max_length=500)),
                ('refresh_on_order', models.BooleanField(default=False)),
                ('version', models.CharField(blank=True, max_length=200)),
                ('confirm_plan', models.BooleanField(default=False)),
                ('timeout', models.DecimalField(decimal_places=4, default=Decimal('60'), max_digits=10, validators=[django.core.validators.MinValueValidator(Decimal('0.0001')), django.core.validators.MaxValueValidator(Decimal('525600'))])),
                ('on_timeout', models.CharField(choices=[('continue', 'Continue'), ('cancel', 'Cancel')], default='continue', max_length=10)),
                ('local_variable_map', common.fields.EncryptedJSONField(blank=True, default=dict, validators=[variable_maps.checks.check_map])),
                ('inputs', models.JSONField(blank=True, default=list, validators=[terraform_ops.input_settings.check_inputs])),
                ('needs_approver', models.BooleanField(default=False)),
                ('source_revision', models.PositiveIntegerField(default=0, editable=False)),
                ('source_status', models.CharField(choices=[('PENDING', 'Preparing'), ('READY', 'Ready'), ('FAILED', 'Needs attention')], default='PENDING', editable=False, max_length=10)),
                ('source_error', models.TextField(blank=True, editable=False)),
                ('commit', models.CharField(blank=True, editable=False, max_length=64)),
                ('connection', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='build_items', to='terraform_ops.connectioninfo')),
                ('prepare_job', models.ForeignKey(editable=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.job')),
                ('prepared', models.ForeignKey(editable=False, null=True, on_delete=django.db.models.deletion.PROTECT, to='terraform_ops.preparedsource')),
                ('repository', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='build_items', to='terraform_ops.repository')),
                ('variable_maps', models.ManyToManyField(related_name='build_items', through='terraform_ops.ItemVariableMap', to='variable_maps.variablemap')),
                ('uploaded_zip', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, to='terraform_ops.uploadedzip')),
            ],
            options={
                'abstract': False,
            },
            bases=('catalog.genericjobserviceitem',),
        ),
        migrations.AddField(
            model_name='itemvariablemap',
            name='item',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='map_links', to='terraform_ops.terraformoperationblueprintitem'),
        ),
        migrations.AddField(
            model_name='deployment',
            name='item',
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='deployments', to='terraform_ops.terraformoperationblueprintitem'),
        ),
        migrations.CreateModel(
            name='UpgradePreview',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('target', models.CharField(max_length=64)),
                ('verdict', models.CharField(choices=[('PENDING', 'Planning'), ('NO_CHANGE', 'No change'), ('IN_PLACE', 'In place'), ('DESTRUCTIVE', 'Destructive'), ('FAILED', 'Failed')], default='PENDING', max_length=12)),
                ('job', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='upgrade_preview', to='jobs.job')),
                ('resource', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='upgrade_preview', to='resources.resource')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='LookUp',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('fingerprint', models.CharField(max_length=64)),
                ('options', models.JSONField(null=True)),
                ('error', models.TextField(blank=True)),
                ('answered', models.DateTimeField(null=True)),
                ('is_running', models.BooleanField(default=False)),
                ('environment', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='infrastructure.environment')),
                ('job', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='jobs.job')),
                ('source', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='look_ups', to='terraform_ops.optionsource')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('source', 'environment'), name='look_up_once')],
            },
        ),
        migrations.CreateModel(
            name='Proposal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('pins', common.fields.EncryptedJSONField(default=dict)),
                ('differences', common.fields.EncryptedJSONField(default=list)),
                ('is_always_planned', models.BooleanField(default=True)),
                ('refreshes_source', models.BooleanField(default=False)),
                ('reviewed_plan', common.fields.EncryptedJSONField(null=True)),
                ('deployment', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='proposals', to='terraform_ops.deployment')),
                ('job', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='proposals', to='jobs.job')),
            ],
            options={
                'ordering': ['id'],
                'constraints': [models.UniqueConstraint(fields=('job', 'deployment'), name='proposed_once')],
            },
        ),
        migrations.AddConstraint(
            model_name='provider',
            constraint=models.UniqueConstraint(fields=('address', 'version'), name='provider_once'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(condition=models.Q(('is_active', True)), fields=('deployment',), name='one_active_run'),
        ),
        migrations.AddConstraint(
            model_name='preparedsource',
            constraint=models.UniqueConstraint(fields=('snapshot', 'subdirectory', 'engine', 'engine_version'), name='prepared_once'),
        ),
        migrations.AddConstraint(
            model_name='itemvariablemap',
            constraint=models.UniqueConstraint(fields=('item', 'variable_map'), name='each_map_once'),
        ),
    ]
